import os
import subprocess
from pathlib import Path

from support.checkout import RUNEYA
from support.programs import require
from support.sample_services import idle

_SCRIPT = """
eval "$(runeya completion bash)"
for line in "runeya rest" "runeya restart w"; do
    COMP_WORDS=($line); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); COMPREPLY=()
    _runeya_completion runeya
    echo "${COMPREPLY[*]}"
done
"""


def test_bash_completes_commands_services_and_groups(checkout):
    checkout.services(idle("api"), idle("worker", groups=["web"]))
    path = f"{Path(RUNEYA).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [require("bash"), "-c", _SCRIPT],
        cwd=checkout.root,
        env=checkout.env | {"PATH": path},
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.splitlines() == ["restart", "web worker"]
