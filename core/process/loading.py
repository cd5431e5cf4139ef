"""Loading a daemon's code in as little time as can be."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

_TRUST_STORE = ("SSL_CERT_FILE", "SSL_CERT_DIR")
_YOUNG_OBJECTS = 20_000  # between collections; Python's 700 costs a big start a tenth of its time


@contextmanager
def loading_quickly() -> Iterator[None]:
    """For a daemon's first imports. What they make lives for ever, so is never worth collecting.

    aiohttp reads the system's certificates twice as it is imported, which takes longer than the
    rest of it. Our agents are known by their pins, so its default context is left to trust nobody:
    whoever talks to a public server passes a context of their own.
    """
    gc.disable()
    kept = {name: os.environ.get(name) for name in _TRUST_STORE}
    os.environ.update(dict.fromkeys(_TRUST_STORE, os.devnull))
    try:
        import aiohttp  # noqa: F401
    finally:
        for name, value in kept.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
    yield
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)
    gc.enable()
