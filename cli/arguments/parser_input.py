"""A parser's code, and the lines to try it on, from wherever the user has them."""

from typing import BinaryIO

from ...agent.logs.lines import LineCutter
from ...core.errors import BadRequest, RuneyaError
from ...core.files import decode
from ...core.logs.chunk import Role, Stream
from ...core.logs.masking import Masker
from ...core.paths import DataDir
from ..views.output import note, warn

_MOST_READ = 32 * 2**20


def read_code(file: BinaryIO) -> str:
    return read_text(file, "the code")


def read_text(file: BinaryIO, what: str) -> str:
    from ...controller.state.store.text_files import decode_text

    return decode_text(_read(file, what), _name_of(file))


def read_lines(file: BinaryIO, masker: Masker) -> list[tuple[str, Stream]]:
    """Split a sample file into lines, as the agent splits a service's output."""
    data = decode(_read(file, "some lines"), "replace").removesuffix("\x1a").encode()
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    cutter = LineCutter()
    text = b"".join(cut.text for cut in (*cutter.feed(data, masker), *cutter.finish(masker)))
    return [(line, Stream.STDOUT) for line in text.decode().split("\n")[:-1]]


def stored_lines(
    data: DataDir, service: str, last: int | None
) -> tuple[str, list[tuple[str, Stream]]]:
    """The service's label, and its lines as they were before any parser."""
    from ...core.logs.query import LogFilter, LogQuery
    from ..client.connection import Client
    from ..client.log_reader import StackReader
    from ..client.names import resolve_names

    units = resolve_names(data, (service,))
    wanted = LogFilter(streams=(Stream.STDOUT, Stream.STDERR), raw=True)
    with StackReader(Client(data), units, LogQuery((), wanted, last=last), warn) as reader:
        lines = [
            (line.decode(errors="replace").removeprefix("\r"), chunk.stream)
            for chunk in reader.history()
            if chunk.role is Role.MATCH
            for line in chunk.lines()
        ]
    if not lines and last != 0:
        raise RuneyaError(
            f"'{service}' has no stored lines.", "Run it first, or give a file of sample lines."
        )
    return units[0].name, lines


def _read(file: BinaryIO, what: str) -> bytes:
    if file.isatty():
        note(f"Type or paste {what}, then press Ctrl-D.")
    if len(data := file.read(_MOST_READ + 1)) > _MOST_READ:
        raise BadRequest(f"{_name_of(file)} is over the limit of 32 MiB.", "Give a part of it.")
    return data


def _name_of(file: BinaryIO) -> str:
    name = str(getattr(file, "name", "<stdin>"))
    return "The input" if name == "<stdin>" else name
