"""An environment for the real `claude` and `codex` that has nothing of the machine's."""

import os
from pathlib import Path

import pytest

from .programs import require, require_installed

_OURS = ("TEST_CHECKOUT", "XDG_STATE_HOME", "RUNEYA_RUNTIME_DIR")
_PROGRAMS = ("node", "sh", "bash", "sleep", "touch")  # codex's launcher needs node
_SYSTEM_SETTINGS = ("/etc/claude-code", "/etc/codex")  # read whatever the home is
_CODEX_SETTINGS = """\
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
"""


def equip(checkout, home, url):
    """For a checkout in a network namespace, with the model's service at `url` in there."""
    if found := [path for path in _SYSTEM_SETTINGS if os.path.lexists(path)]:
        pytest.skip(f"needs a machine without {found[0]}")
    programs = {name: require_installed(name) for name in ("claude", "codex")}
    programs |= {name: require(name) for name in _PROGRAMS}
    for folder in ("bin", ".codex", "tmp"):
        (home / folder).mkdir(parents=True)
    for name, path in programs.items():
        (home / "bin" / name).symlink_to(Path(path).resolve())
    (home / ".codex/config.toml").write_text(_CODEX_SETTINGS.format(url=url))
    checkout.env = {name: checkout.env[name] for name in _OURS} | {
        "HOME": str(home),
        "PATH": str(home / "bin"),
        "TMPDIR": str(home / "tmp"),
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "not-a-real-key",
        "MOCK_KEY": "not-a-real-key",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_TELEMETRY": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
