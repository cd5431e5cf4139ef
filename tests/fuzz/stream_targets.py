"""The readers of what other programs send: services' output, frames, messages and AI events."""

import json
from pathlib import Path

from runeya.agent.keeper import protocol
from runeya.controller.ai.enterprises.delegation import read_reply
from runeya.controller.ai.enterprises.generation import GeneratedChart
from runeya.controller.ai.scenarios.routing import route, without_token
from runeya.controller.ai.tools.claude import Claude
from runeya.controller.ai.tools.codex import Codex
from runeya.controller.ai.tools.invocation import _events
from runeya.controller.ai.tools.stream import Request, ToolFailed
from runeya.controller.plan.plan import make_plan
from runeya.core.logs import ansi
from runeya.core.logs.chunk import LogChunk, Stream, Unpacker, pack, pack_summary
from runeya.core.logs.live_masking import LiveMasker
from runeya.core.logs.masking import Masker
from runeya.core.logs.query import LogFilter, LogQuery
from runeya.core.protocol.conversation import Tool
from runeya.core.protocol.spec import ProcessSpec
from runeya.parsers.formats.classifier import Classifier
from runeya.parsers.search.matcher import compile_pattern, required_text

from . import seeds
from .targets import of_bytes, of_text, target
from .written_targets import furnish

NO_ERROR = type("NoError", (Exception,), {})  # for a reader that must take anything
SECRET = 'hunter2 "é/&'


@target(300, NO_ERROR)
def log_formats(files):
    def read(data):
        classifier = Classifier()
        for line in data.decode(errors="replace").split("\n"):
            json.dumps(classifier.read(line), allow_nan=False)

    return of_bytes(seeds.LOG_LINES, read)


@target(150, NO_ERROR)
def masking(files):
    masker = Masker([SECRET, "first line\nsecond line"])

    def read(data):
        live, half = LiveMasker(), len(data) // 2
        shown = live.feed(data[:half], masker) + live.feed(data[half:], masker)
        for masked in (masker.mask(data), masker.mask_lines(data), shown + live.finish(masker)):
            assert SECRET.encode() not in masked
        assert 0 <= masker.safe_cut(data, half) <= len(data)

    coloured = f"{SECRET[:3]}\x1b[1m{SECRET[3:]}"
    return of_bytes(
        [f"a {SECRET} {json.dumps(SECRET)} {coloured}\nfirst line\nsecond line\n"], read
    )


@target(150, NO_ERROR)
def escape_codes(files):
    def read(data):
        assert len(ansi.strip_escapes(data)) <= len(data)
        assert ansi.whole_escapes(data, len(data) // 2) <= len(data)
        ansi.keep_only_colours(data)
        ansi.strip_text_escapes(data.decode(errors="replace"))

    return of_bytes(["\x1b[1;38;5;9mred\x1b[0m\x1b]8;;a\x1b\\b\x1b]0;t\x07\x1b[2K\x1b(B\r\n"], read)


@target(100)
def search_patterns(files):
    texts = [r"^(?i:err)or\b.{1,3}(a|b)+[^\d]\1$", r"(?P<n>took) \d+(?=ms)"]
    return of_text(texts, lambda text: required_text(compile_pattern(text, False)))


@target(150)
def chunks(files):
    def read(data):
        for chunk in Unpacker().feed(data):
            list(chunk.records("web"))

    packed = b"".join(pack([LogChunk("web", 1, 2, 3, Stream.STDOUT, b"one\ntwo\n")]))
    return of_bytes([packed + pack_summary({"next": 3}) + packed], read)


@target(100, NO_ERROR)
def keeper_frames(files):
    def read(data):
        taken = list(protocol.frames(rest := bytearray(data)))
        assert b"".join(protocol.HEADER.pack(k, len(b)) + b for k, b in taken) + rest == data

    return of_bytes([protocol.message("ack", run=1) + protocol.message("quit")], read)


@target(200)
def wire_messages(files):
    furnish(files.root)
    plan = make_plan(files.store, files.store.load(), assign_ports=False)
    spec = next(planned.spec for planned in plan.units.values() if planned.spec)
    query = LogQuery(("web",), LogFilter("a", streams=(Stream.STDOUT,)), {"web": 1}, last=5)
    kinds = {"spec": ProcessSpec, "query": LogQuery}
    messages = {"spec": spec.dumps().replace(str(files.root), "/shop"), "query": query.dumps()}
    return (
        {name: text.encode() for name, text in messages.items()},
        lambda name, data: kinds[name].loads(data).dumps(),
    )


def _events_of(kind, tool, events):
    def read(data):
        driver = kind(Request(tool, tool.program, "Hello", Path(), {}))
        for line in data.split(b"\n"):
            for event in _events(driver, line):
                for name, hint in type(event).__annotations__.items():
                    assert isinstance(getattr(event, name), hint), event
        driver.usage()

    return of_bytes(["\n".join(map(json.dumps, events))], read)


@target(200, ToolFailed)
def claude_events(files):
    return _events_of(Claude, Tool.CLAUDE, seeds.CLAUDE)


@target(200, ToolFailed)
def codex_events(files):
    return _events_of(Codex, Tool.CODEX, seeds.CODEX)


@target(100)
def routing_replies(files):
    texts = ["It works.\n\n**PASS2**.\n", "`pass1`"]
    return of_text(texts, lambda text: (without_token(text), route(text, 2, "Look")))


@target(150, NO_ERROR)
def delegation_replies(files):
    text = """Plan:\n```xml\n<delegate to="Tester &#38; QA">Test.</delegate>\n```
- <delegate name='Writer'>Write, with `<delegate>`."""
    return of_text([text], read_reply)


@target(100)
def generated_charts(files):
    people = [
        {"id": 1, "name": "Lead", "prompt": "Lead.", "team": "Core"},
        {"firstName": "Web", "lastName": "Tester", "prompt": "Test.", "reportsTo": 1},
    ]
    chart = {"name": "shop", "description": "A shop", "people": people}
    return of_text([chart], lambda text: GeneratedChart(text, 5, None, None, []))
