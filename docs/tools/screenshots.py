"""Take the manual's pictures from the example stack, in Chromium. See `make screenshots`."""

import io
import os
import socket
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Page, expect
from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tests"))

from support.browser import Dashboard, chromium  # noqa: E402
from support.checkout import Checkout  # noqa: E402
from support.tmux import Tmux  # noqa: E402

MAILER = """
    print("INFO connecting to the mail server")
    raise SystemExit("ERROR the mail server refused the login")
"""


def save(page: Page, name: str, scratch: str) -> None:
    """Save a picture of the page, unless it shows something of this machine."""
    text = page.inner_text("body")
    for private in (scratch, str(ROOT), sys.prefix, f"{Path.home()}/", socket.gethostname()):
        if private in text:
            sys.exit(f"The page for {name}.png shows {private}.")
    page.screenshot(path=ROOT / f"docs/images/{name}.png")


def photograph_tui(checkout: Checkout, page: Page, scratch: str) -> None:
    """Draw what a real tmux shows as a page, and save that."""
    with Tmux(checkout, Path(scratch, "tmux"), size=(124, 26)) as tmux:
        tmux.press("runeya tui", "Enter")
        tmux.expect("mailer", "started (pid")
        tmux.press("m")
        tmux.expect("all services", "INFO")
        screen = Text.from_ansi(tmux.screen("-e").rstrip())
    console = Console(record=True, width=124, file=io.StringIO())
    console.print(screen, end="")
    style = "font: 16px/1.17 'DejaVu Sans Mono', monospace; margin: 12px; width: max-content"
    layout = '<body style="color: {foreground}; background: {background}">'
    layout += f'<pre style="{style}">{{code}}</pre>'
    page.set_content(console.export_html(theme=MONOKAI, inline_styles=True, code_format=layout))
    box = page.locator("pre").bounding_box()
    page.set_viewport_size({side: int(box[side]) + 40 for side in ("width", "height")})
    save(page, "tui", scratch)


def photograph(checkout: Checkout, scratch: str) -> None:
    checkout.run("init", "--example")
    checkout.script("mailer.py", MAILER)
    checkout.run("service", "add", "mailer", "python3 mailer.py", "--restart", "none")
    checkout.run("service", "set", "mailer", "--depends-on", "api")
    checkout.up(code=1)
    with chromium() as browser:
        dashboard = Dashboard(browser, checkout, color_scheme="dark")
        page = dashboard.open("logs")
        expect(page.locator(".log-line").nth(25)).to_be_attached()
        save(page, "logs", scratch)

        dashboard.open()
        expect(dashboard.row("mailer")).to_contain_text("Failed")
        page.wait_for_timeout(10_000)  # for the sparklines to have something to show
        save(page, "overview", scratch)

        dashboard.open(f"scenarios?id={checkout.json('scenario', 'list')[0]['id']}")
        expect(page.get_by_text("Diagnose").first).to_be_visible()
        save(page, "scenario", scratch)

        photograph_tui(checkout, browser.new_page(), scratch)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.pop("RUNEYA_DATA_DIR", None)
        os.environ |= {"XDG_STATE_HOME": f"{scratch}/state", "RUNEYA_RUNTIME_DIR": f"{scratch}/run"}
        checkout = Checkout(Path(scratch, "shop"))
        try:
            photograph(checkout, scratch)
        finally:
            checkout.run("down", code=None)


if __name__ == "__main__":
    main()
