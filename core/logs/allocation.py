"""Sparing a process that handles chunks of text the cost of fresh pages for each."""


def keep_freed_chunks() -> None:
    """Once it has freed a block this large, glibc reuses smaller ones and stops unmapping them.

    The block is never touched, so it costs no memory. It halves a follower's time in a flood.
    """
    bytes(4 * 2**20)
