"""The dashboard in a flood: how soon it answers a click, and what its heap does.

Run it with: .venv/bin/python -m bench.dashboard
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import CDPSession, Page, sync_playwright

RUNEYA = str(Path(sys.executable).with_name("runeya"))
LINES, FLOODS = 2_000_000, 5
_OFFLINE = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
_FLOOD = 'while read n < gate; do seq -f "L%07.0f $n $(printf %080d 0)" $LINES; done'


def heap_mib(session: CDPSession) -> float:
    session.send("HeapProfiler.collectGarbage")
    return session.send("Runtime.getHeapUsage")["usedSize"] / 2**20


def click_ms(page: Page) -> float:
    """From a real click on the theme button to the frame after it."""
    began = time.monotonic()
    box = page.viewport_size or {"width": 0}
    page.mouse.click(box["width"] - 28, 26)
    page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
    return (time.monotonic() - began) * 1000


def measure(page: Page, gate: Path) -> None:
    session = page.context.new_cdp_session(page)
    print("| Lines so far | Clicks | Median click | Slowest click | Heap | Rows drawn |")
    print("|---|---|---|---|---|---|")
    for flood in range(1, FLOODS + 1):
        gate.write_text(f"flood-{flood}\n")
        clicks, deadline = [], time.monotonic() + 120
        while not page.get_by_text(f"L{LINES} flood-{flood}").count():
            if time.monotonic() > deadline:
                raise TimeoutError("The last line never showed.")
            clicks.append(click_ms(page))
        times = f"{statistics.median(clicks):.0f} ms | {max(clicks):.0f} ms"
        state = f"{heap_mib(session):.1f} MiB | {page.locator('.log-row').count()}"
        print(f"| {flood * LINES:,} | {len(clicks)} | {times} | {state} |")


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("This needs chromium on the PATH.")
    with tempfile.TemporaryDirectory(prefix="runeya-bench-") as folder:
        root = Path(folder)
        environment = {**os.environ, "XDG_STATE_HOME": folder, "LINES": str(LINES)}

        def runeya(*words: str) -> str:
            argv = [RUNEYA, *words]
            return subprocess.check_output(
                argv, cwd=root, env=environment, text=True, stderr=subprocess.DEVNULL
            )

        os.mkfifo(root / "gate")
        (root / ".runeya").mkdir()
        service = {"name": "flood", "command": _FLOOD, "shell": True, "readyAfterMs": 0}
        (root / ".runeya" / "services.json").write_text(json.dumps([service]))
        try:
            runeya("up", "-d")
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(
                    executable_path=chromium, args=_OFFLINE
                ).new_page()
                page.goto(runeya("open", "--print").strip())
                page.get_by_role("link", name="Logs", exact=True).click()
                page.get_by_text("started (pid").wait_for()
                measure(page, root / "gate")
        finally:
            runeya("down")


if __name__ == "__main__":
    main()
