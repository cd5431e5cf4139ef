import pytest

from runeya.core.errors import BadRequest
from runeya.core.logs.ansi import keep_only_colours
from runeya.core.logs.chunk import LogChunk, Role, Stream, Unpacker, pack, pack_error, pack_summary


def test_packed_chunks_a_summary_and_an_error_survive_being_cut_anywhere():
    sent = [
        LogChunk("a", 7, 2, 9, Stream.STDERR, b"x\ny\n", True, True, Role.CONTEXT),
        LogChunk("b", 1, 50, 9, Stream.SYSTEM, b"", role=Role.SKIPPED),
    ]
    data = b"".join(pack(sent)) + pack_summary({"more": True}) + pack_error(BadRequest("no"))
    unpacker, received = Unpacker(), []
    with pytest.raises(BadRequest, match="no"):
        for byte in data:
            received += unpacker.feed(bytes([byte]))
    assert (received, unpacker.summary) == (sent, {"more": True})


def test_records_are_bare_text_and_a_display_also_gets_colours_and_folding():
    text = "\r\x1b[31mred\x1b[0m\ntwo\u2028rows\n".encode()
    readings = [("error", {"a": 1}, False), ("error", None, True)]
    chunk = LogChunk("id", 5, 2, 7_001, Stream.STDOUT, text, True, True, readings=readings)
    common = {"service": "web", "ts": 7, "stream": "stdout", "level": "error"}
    first, second = chunk.records("web")
    assert first == common | {"seq": 5, "text": "red", "fields": {"a": 1}}
    assert second == common | {"seq": 6, "text": "two\nrows", "fields": None, "partial": True}
    assert list(chunk.records("web", for_display=True)) == [
        first | {"id": "id", "us": 7_001, "continues": False, "ansi": "\r\x1b[31mred\x1b[0m"},
        second | {"id": "id", "us": 7_001, "continues": True},
    ]


def test_a_service_can_colour_a_terminal_but_not_drive_it():
    text = b"\x1b[2J\x1b]0;title\x07\x1b[1;31ma\x07\x08\tb\x1bc\xc2\x9b\x1b[0m\n"
    assert keep_only_colours(text) == b"\x1b[1;31ma\tb\x1b[0m\n"
