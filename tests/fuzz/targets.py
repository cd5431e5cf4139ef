"""What a fuzzed reader is, and the loop that feeds one."""

import json
import signal
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from runeya.core.errors import RuneyaError

from .mutator import mutate

HANG_SECONDS = 5  # of CPU time, so a busy machine makes no hang
TARGETS = {}


class Hang(BaseException):
    pass


@dataclass(frozen=True)
class Target:
    """`prepare(files)` gives the seeds by name, and a function that reads (name, content)."""

    prepare: Callable
    inputs: int
    errors: tuple


@dataclass
class Tally:
    outcomes: Counter = field(default_factory=Counter)
    faults: dict = field(default_factory=dict)  # the shortest input, by the place of the fault


def target(inputs, *errors):
    def register(prepare):
        TARGETS[prepare.__name__] = Target(prepare, inputs, errors or (RuneyaError,))
        return prepare

    return register


def of_text(seeds, read):
    """For a reader of one text. Arguments and variables can hold any bytes, as these do."""
    return of_bytes(seeds, lambda data: read(data.decode(errors="surrogateescape")))


def of_bytes(seeds, read):
    return dict(enumerate(map(as_bytes, seeds))), lambda _, data: read(data)


def of_files(folder, names, read):
    """For a reader of a folder, where one file at a time is damaged."""
    whole = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    def damaged(name, data):
        for path in [path for path in folder.rglob("*") if path.is_file()]:
            if path not in whole:
                path.unlink()
        for path, content in (whole | {folder / name: data}).items():
            if not path.is_file() or path.read_bytes() != content:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        return read()

    return {str(name): whole[folder / name] for name in sorted(names)}, damaged


def as_bytes(seed):
    if isinstance(seed, bytes):
        return seed
    return (seed if isinstance(seed, str) else json.dumps(seed, indent=1)).encode()


def feed(seeds, read, errors, inputs, seed):
    for name, content in seeds.items():
        read(name, content)  # a seed that is refused would test little but the refusal
    tally, names, others = Tally(), list(seeds), list(seeds.values())
    for number in range(inputs):
        random = Random(f"{seed} {number}")
        name = random.choice(names)
        data = mutate(random, seeds[name], others)
        try:
            with cpu_limit():
                read(name, data)
            tally.outcomes["read"] += 1
        except errors:
            tally.outcomes["refused"] += 1
        except (Exception, Hang) as fault:
            tally.outcomes["faults"] += 1
            place = _place_of(fault)
            if place not in tally.faults or len(data) < len(tally.faults[place][1]):
                tally.faults[place] = (name, data, str(fault)[:200])
    return tally


@contextmanager
def cpu_limit():
    def give_up(*_):
        raise Hang

    before = signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


def _place_of(fault):
    root = Path(__file__).parents[2]
    frames = [(Path(f.filename), f.lineno) for f in traceback.extract_tb(fault.__traceback__)]
    ours = [
        f"{path.relative_to(root)}:{line}"
        for path, line in frames
        if path.is_relative_to(root) and ".venv" not in path.parts and path != Path(__file__)
    ]
    return f"{type(fault).__name__} at {' < '.join(ours[:-3:-1])}"
