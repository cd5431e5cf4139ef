"""The dashboard in a real browser."""

from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from .programs import require

_AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
TIMEOUT_MS = 45_000
expect.set_options(timeout=TIMEOUT_MS)


@contextmanager
def chromium(proxy_address=None):
    """Playwright keeps an event loop running, so it must not outlive the module that uses it."""
    program = require("chromium")
    rule = f"MAP *.localhost {proxy_address}, " if proxy_address else ""
    args = [each.replace("MAP * ", f"{rule}MAP * ") for each in _OFFLINE]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=args)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def firefox():
    """The system's own build, over WebDriver BiDi. Every name resolves to loopback.

    Playwright is held at 1.64, since later ones send a command that Firefox 153 lacks.
    """
    program = require("firefox-esr")
    with sync_playwright() as playwright:
        browser = playwright.firefox.launch(
            channel="moz-firefox",
            executable_path=program,
            firefox_user_prefs={
                "network.dns.forceResolve": "127.0.0.1",
                "ui.prefersReducedMotion": 1,
            },
        )
        try:
            yield browser
        finally:
            browser.close()


class Dashboard:
    def __init__(self, browser, checkout, **options):
        self.checkout = checkout
        self.context = browser.new_context(
            **{"viewport": {"width": 1280, "height": 800}, "reduced_motion": "reduce", **options}
        )
        self.context.set_default_timeout(TIMEOUT_MS)
        self.page = self.context.new_page()
        self.faults = []
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("console", self._hear)

    @property
    def url(self):
        return self.checkout.runtime.controller.holder().url

    def open(self, route=""):
        if self.page.url == "about:blank":
            self.page.goto(f"{self.url}/#token={self.checkout.runtime.controller.holder().token}")
            expect(self.page.get_by_role("navigation", name="Pages")).to_be_visible()
        self.page.goto(f"{self.url}/#/{route}")
        return self.page

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def row(self, label):
        return self.page.locator(f'tr[data-service="{label}"]')

    def line(self, text):
        return self.page.locator(".log-line").filter(has_text=text)

    def messages(self):
        """The text of the rows that are drawn."""
        return self.page.locator(".log-line .message").all_text_contents()

    def serious_findings(self):
        if not _AXE.exists():
            pytest.skip("needs axe-core, which npm installs")
        if not self.page.evaluate("Boolean(window.axe)"):
            self.page.evaluate(_AXE.read_text())
        found = self.page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        return [
            f"{each['id']} at {node['target']}: {node['failureSummary']}"
            for each in found
            if each["impact"] in ("serious", "critical")
            for node in each["nodes"][:3]
        ]

    def _hear(self, message):
        # A refused request is logged by the browser too, and some tests ask for one.
        text = message.text
        expected = (
            text.startswith(("Failed to load resource", "WebSocket conn")) or " ws://" in text
        )
        if message.type == "error" and not expected:
            self.faults.append(message.text)
