"""The exec check: a command in the service's folder and environment."""

from ...core.logs.ansi import strip_escapes
from ...core.protocol.spec import Check
from .target import CheckResult, CheckTarget


async def ask_command(check: Check, subject: CheckTarget) -> CheckResult:
    timeout = check.timeout_ms / 1000
    code, output = await subject.launcher.run_command(
        subject.spec, subject.base, check.argv, timeout
    )
    if code is None:
        raise TimeoutError
    if code == 0:
        for port in subject.spec.ports[:1]:  # which such a command nearly always asks
            if objection := await subject.ownership.objection("127.0.0.1", port):
                return CheckResult(False, objection)
        return CheckResult(True, "the check command succeeds")
    # Masked before it is shortened, since half of a secret would no longer be recognised.
    lines = strip_escapes(subject.masker.mask(output)).decode(errors="replace").strip().splitlines()
    said = f": {lines[-1].strip()[:200]}" if lines else ""
    return CheckResult(False, f"the check command exited with code {code}{said}")
