from pathlib import Path

from runeya.controller.ai.tools.claude import Claude
from runeya.controller.ai.tools.codex import Codex
from runeya.controller.ai.tools.stream import Request, TextWhole
from runeya.core.protocol.conversation import ContextUsage, Tool


def heard(driver, *events):
    return [each for event in events for each in driver.read(event)]


def test_an_answer_that_only_the_result_holds_is_heard_and_no_other_twice():
    said = {"type": "assistant", "message": {"content": [{"type": "text", "text": "Hi"}]}}
    result = {"type": "result", "subtype": "success", "result": "Hi"}
    for events in ([result], [said, result]):
        claude = Claude(Request(Tool.CLAUDE, "claude", "", Path(), {}))
        assert heard(claude, *events) == [TextWhole("Hi")] and claude.succeeded
    failing = Claude(Request(Tool.CLAUDE, "claude", "", Path(), {}))
    assert not heard(failing, result | {"is_error": True}) and not failing.succeeded


def test_codexs_sum_stands_in_for_its_transcript_only_after_a_single_request():
    done = {"type": "turn.completed", "usage": {"input_tokens": 50}}
    acted = {"type": "item.completed", "item": {"id": "1", "type": "web_search"}}
    cases = [(None, [done], ContextUsage(50)), (None, [acted, done], None), ("t", [done], None)]
    for resume, events, usage in cases:
        codex = Codex(Request(Tool.CODEX, "codex", "", Path(), {}, resume=resume))
        heard(codex, *events)
        assert codex.usage() == usage
