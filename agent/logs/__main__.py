"""A reader's process: a query on stdin, packed chunks on stdout. It ends when stdin closes."""

import os
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ...core.errors import RuneyaError
from ...core.logs.chunk import LogChunk, pack, pack_error, pack_summary
from ...core.logs.query import LogQuery
from ...parsers.search.histogram import histogram
from ...parsers.search.reader import LogReader
from ..keeper.spawning import widen_pipe


def answer(folder: Path, query: LogQuery) -> None:
    if query.buckets:
        return _send([], histogram=histogram(folder, query))
    with LogReader(folder, query) as reader:
        _send(reader.history())
        _send([], cursors=reader.cursors, more=reader.more)
        while query.follow:
            _send(reader.news(timeout=60))
    return None


def _send(chunks: Iterable[LogChunk], **summary: object) -> None:
    sys.stdout.buffer.writelines(pack(chunks))
    if summary:
        sys.stdout.buffer.write(pack_summary(summary))
    sys.stdout.buffer.flush()


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        try:
            asked = LogQuery.loads(sys.stdin.buffer.readline())
            threading.Thread(target=_end_with_parent, daemon=True).start()
            widen_pipe(sys.stdout.fileno())
            os.nice(5)  # a search must not slow the services that it reads
            answer(Path(sys.argv[1]), asked)
        except BrokenPipeError:
            raise
        except (RuneyaError, OSError) as error:
            if isinstance(error, OSError):
                error = RuneyaError(f"Can't read {error.filename or 'a log'}: {error.strerror}.")
            sys.stdout.buffer.write(pack_error(error))
            sys.stdout.buffer.flush()
    os._exit(0)
