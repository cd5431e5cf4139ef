"""Proofs that an operation leaves the state wholly old or wholly new, whatever fails when.

`prepare()` lays the old state anew, `operate()` changes it, and `observe()` returns a value that is
equal for equal states. `recover()`, if given, is the next writer, which must change nothing.
"""

import builtins
import errno
import io
import itertools
import os
import subprocess
from contextlib import contextmanager, suppress

import pytest

from runeya.core.errors import RuneyaError
from support.programs import require

CALLS = ("write", "pwrite", "fsync", "replace", "rename", "unlink", "rmdir", "mkdir", "ftruncate")
PAGE = 4096


class Crash(BaseException):
    """The process is dead: from here on nothing reaches the disk, not even a clean-up."""


def prove_all_or_nothing(prepare, operate, observe, recover=None):
    """Fails each call in turn: once, from then on, and as a crash. Returns how many there are."""
    old, new = _both_states(prepare, operate, observe)
    for kind in ("once", "lasting", "crash"):
        for nth in itertools.count():
            prepare()
            with _failing(nth, kind) as failed:
                succeeded = _attempt(operate)
            if not failed:
                break
            _judge(f"{kind} at call {nth} ({failed[0]})", succeeded, old, new, observe, recover)
    assert nth > 0, "the operation wrote nothing"
    return nth


def prove_on_a_full_disk(folder, prepare, operate, observe, recover=None, size="4m"):
    """Mounts a small disk on `folder`, and leaves the operation a page more each time."""
    with small_disk(folder, size):
        old, new = _both_states(prepare, operate, observe)
        for pages in range(500):
            prepare()
            with _filled(folder, pages * PAGE):
                succeeded = _attempt(operate)
                assert observe() in (old, new), f"torn while full, with {pages} pages free"
            _judge(f"{pages} pages free", succeeded, old, new, observe, recover)
            if succeeded:
                assert pages > 0, "the disk never got in the way"
                return pages
    raise AssertionError("the operation never succeeds")


@contextmanager
def small_disk(folder, size):
    folder.mkdir(parents=True, exist_ok=True)
    mount = [require("mount"), "-t", "tmpfs", "-o", f"size={size},mode=700", "small", folder]
    tried = subprocess.run(mount, capture_output=True, text=True)
    if tried.returncode:
        pytest.skip(f"needs to mount a tmpfs: {tried.stderr.strip()}")
    try:
        yield folder
    finally:
        subprocess.run([require("umount"), "--lazy", folder], check=True)


def _both_states(prepare, operate, observe):
    prepare()
    old = observe()
    prepare()
    operate()
    new = observe()
    assert old != new, "the operation changes nothing that is observed"
    return old, new


def _attempt(operate):
    with suppress(OSError, RuneyaError, Crash):
        operate()
        return True
    return False


def _judge(fault, succeeded, old, new, observe, recover):
    seen = observe()
    assert seen in (old, new), f"torn by {fault}: {seen}"
    assert seen == new or not succeeded, f"success was reported, and nothing done, after {fault}"
    if recover:
        recover()
        assert observe() == seen, f"recovery changed the state after {fault}"


@contextmanager
def _filled(folder, free):
    filler = folder / "filler"
    with filler.open("wb", buffering=0) as file:
        with suppress(OSError):
            while True:
                file.write(bytes(64 * PAGE))
        file.truncate(max(file.tell() - free, 0))
    try:
        yield
    finally:
        filler.unlink()


@contextmanager
def _failing(nth, kind):
    calls, failed, real_open = itertools.count(), [], io.open

    def fault(name):
        number = next(calls)
        if number < nth or (number > nth and kind == "once"):
            return None
        failed.append(name)
        return Crash() if kind == "crash" else OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def guarded(name, real):
        def call(*arguments, **options):
            if name == "mkdir" and not options and os.path.isdir(arguments[0]):
                return real(*arguments)
            if error := fault(name):
                raise error
            # What a sync does can't be seen without a power cut, and it is slow.
            return None if name == "fsync" else real(*arguments, **options)

        return call

    class Writer(io.BufferedWriter):
        def write(self, data):
            if error := fault("write"):
                if len(failed) == 1:
                    super().write(data[: len(data) // 2])
                raise error
            return super().write(data)

    def opening(file, mode="r", *arguments, **options):
        opened = real_open(file, mode, *arguments, **options)
        return Writer(opened.detach()) if isinstance(opened, io.BufferedWriter) else opened

    with pytest.MonkeyPatch.context() as patch:
        for name in CALLS:
            patch.setattr(os, name, guarded(name, getattr(os, name)))
        patch.setattr(builtins, "open", opening)
        patch.setattr(io, "open", opening)
        yield failed
