"""Why the system would not start a program, in words that name the fix."""

import errno
import os
from collections.abc import Mapping

from ...core.process.environment import compose
from ...core.protocol.spec import ProcessSpec, fill_inherited
from ..keeper.client import SpawnRefused


def explain_refusal(
    refusal: SpawnRefused, spec: ProcessSpec, base: Mapping[str, str], program: str
) -> str:
    program = fill_inherited(program, base)
    if not os.path.isdir(spec.cwd):
        return f"its folder {spec.cwd} does not exist; create it, or correct cwd"
    if not os.access(spec.cwd, os.X_OK):
        return f"can't enter its folder {spec.cwd}: {refusal.message}"
    if refusal.errno == errno.ENOEXEC:
        return f"{program} is no program for this machine; a script needs a #! line"
    if refusal.errno not in (errno.ENOENT, errno.EACCES, errno.ENOTDIR):
        return f"can't run {program}: {refusal.message}"
    # The error number is that of any folder on the PATH, so we look for ourselves.
    folders = [""] if "/" in program else os.get_exec_path(compose(spec, base))
    places = (os.path.normpath(os.path.join(spec.cwd, folder, program)) for folder in folders)
    if not (found := next(filter(os.path.isfile, places), None)):
        where = f"is no file in {spec.cwd}" if "/" in program else "is not on its PATH"
        where = "is no file" if os.path.isabs(program) else where
        return f"command not found: {program} {where}; install it, or correct command"
    if refusal.errno == errno.EACCES and not os.access(found, os.X_OK):
        return f"{program} is not executable; run: chmod +x {found}"
    return f"the interpreter on the #! line of {program} is missing, or the line ends in CRLF"
