import shutil
import subprocess

import pytest

from runeya.core.process.environment import OUTPUT_DEFAULTS, compose, inheritable
from runeya.core.protocol.spec import ProcessSpec, inherited


def test_our_credentials_and_marker_are_never_inherited():
    ours = ("RUNEYA_KEY", "RUNEYA_TOKEN", "RUNEYA_AGENT_PASSPHRASE", "RUNEYA_RUN")
    assert inheritable(dict.fromkeys([*ours, "PATH"], "x")) == {"PATH": "x"}


def test_the_spec_wins_over_the_shell_and_pwd_is_the_services_folder():
    spec = ProcessSpec("id", "web", ("true",), "/srv", {"PATH": f"bin:{inherited('PATH')}"})
    composed = compose(spec, {"PATH": "/bin", "PWD": "/home", "TERM": "dumb"})
    assert composed == {"PATH": "bin:/bin", "PWD": "/srv", "TERM": "dumb"}


def test_no_default_changes_what_a_script_captures():
    if not (node := shutil.which("node")):
        pytest.skip("needs node")
    assert subprocess.check_output([node, "-p", "40+1"], env=OUTPUT_DEFAULTS) == b"41\n"
