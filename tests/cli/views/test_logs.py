import re

import pytest

from runeya.cli.views.logs import LogView, PlainView
from runeya.core.logs.chunk import LogChunk, Role, Stream

LABELS = {"a": "a", "b": "long"}


def piece(owner, text, **options):
    """Text with no newline at its end is a partial line."""
    data = text.removesuffix("\n").encode() + b"\n"
    partial = not text.endswith("\n")
    return LogChunk(owner, 1, data.count(b"\n"), 0, Stream.STDOUT, data, partial, **options)


def printed(view, pieces):
    return b"".join(view.render(piece(*each)) for each in pieces).decode()


@pytest.mark.parametrize(
    ("pieces", "whole", "filtered"),
    [
        ([("a", "one "), ("a", "two\n")], "one two\n", "one \ntwo\n"),
        ([("a", "one "), ("b", "x\n"), ("a", "two\n")], "one \nx\ntwo\n", "one \nx\ntwo\n"),
        ([("a", "one"), ("b", "x\n"), ("a", "\ny\n")], "one\nx\ny\n", "one\nx\n\ny\n"),
        ([("a", "1%"), ("a", "\r2%\n")], "1%\r2%\n", "1%\n2%\n"),
        ([("a", "1%"), ("b", "x"), ("a", "\r2%\n")], "1%\nx\n2%\n", "1%\nx\n2%\n"),
    ],
)
def test_plain_text_joins_a_lines_pieces_and_never_two_services(pieces, whole, filtered):
    assert printed(PlainView(LABELS, whole=True), pieces) == whole
    assert printed(PlainView(LABELS, whole=False), pieces) == filtered


def test_plain_text_tells_of_missing_lines_on_stderr(capsys):
    notice = piece("b", "3 lines were dropped\n", role=Role.NOTICE)
    assert PlainView(LABELS, whole=True).render(notice) == b""
    assert "long: 3 lines were dropped" in capsys.readouterr().err


def test_each_line_has_its_time_and_name_and_a_late_newline_adds_no_row():
    pieces = [("a", "\x1b[1mName:"), ("b", "x\n\ny\n"), ("a", "\n")]
    text = re.sub(r"(?m)^[\d-]+ [\d:.]+ ", "", printed(LogView(LABELS), pieces))
    assert text == "a    | Name:\nlong | x\nlong | \nlong | y\n"
