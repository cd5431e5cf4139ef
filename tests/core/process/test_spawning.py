import asyncio
import os
import subprocess

import pytest

from runeya.core.process.spawning import SpawningPopen


async def test_a_program_gets_its_session_folder_and_signals_without_a_fork(tmp_path, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", SpawningPopen)
    monkeypatch.setattr(subprocess, "_fork_exec", None)
    script = "read line; pwd -P; kill -PIPE $$; echo survived"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = await asyncio.create_subprocess_exec(
        "sh", "-c", script, cwd=tmp_path, start_new_session=True, **pipes
    )
    session = os.getsid(process.pid)
    said, _ = await process.communicate(b"\n")
    assert (session, said.decode()) == (process.pid, f"{tmp_path.resolve()}\n")
    assert subprocess.run(["echo", "hi"], capture_output=True).stdout == b"hi\n"
    with pytest.raises(FileNotFoundError):
        subprocess.run(["no-such-program"], start_new_session=True)
