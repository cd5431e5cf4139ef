import asyncio
import json

import pytest

from runeya.core.protocol.spec import ParserSource
from runeya.parsers.sandbox.host import Batch, Parsed, ParserHost

COUNTER = "let n = 0; module.exports = () => `${++n}`"
UPPER = "(raw) => raw.toUpperCase()"
SPIN = "const spin = (ms) => { for (const end = Date.now() + ms; Date.now() < end; ); };"


async def test_version_1_replaces_text_or_sets_level_fields_and_hiding(parse):
    code = """(raw, stream) => ({
        a: stream, b: {level: "warn", json: {n: 1}}, c: {hide: true},
        d: {msg: "D", level: "ERROR", hide: true}, e: "", f: null, g: {hide: 1},
    })[raw]"""
    assert await parse("a\nb\nc\nd\ne\nf\ng\nh\n", code, stream="stderr") == Parsed(
        b"stderr\nb\nc\nD\n\nf\ng\nh\n", b"-w_E----", b'\n{"n":1}\n\n\n\n\n\n\n'
    )


async def test_version_2_sees_the_whole_line_as_the_parser_before_left_it(parse):
    first = "(raw) => ({msg: raw + '!', level: 'info', json: {n: 1}, hide: true})"
    second = "(line) => ({...line, msg: JSON.stringify(line), hide: false})"
    parsed = await parse("a\n\x1b[1mb\x1b[0m\n", first, (second, 2))
    assert json.loads(parsed.text.splitlines()[1]) == {
        "id": 41,
        "raw": "b",
        "msg": "b!",
        "source": "stdout",
        "timestamp": 1700,
        "label": "web",
        "level": "info",
        "json": {"n": 1},
        "hide": True,
    }
    assert (parsed.marks, parsed.fields) == (b"ii", b'{"n":1}\n{"n":1}\n')


async def test_version_2_passes_a_line_on_as_it_stands_when_nothing_is_returned(parse):
    code = "(line) => { if (line.msg == 'a') line.level = 'debug'; return null }"
    assert await parse("a\nb\n", (code, 2)) == Parsed(marks=b"d-")


async def test_only_a_change_to_stderr_makes_an_error(parse):
    parser = ("(line) => { line.source = 'stderr'; return line }", 2)
    assert await parse("a\n", parser) == Parsed(marks=b"e")
    assert await parse("a\n", parser, stream="stderr") == Parsed()


async def test_a_line_that_is_left_alone_keeps_its_colours(parse):
    text = "\x1b[31ma\x1b[0m\n\x1b[32mb\x1b[0m\n"
    assert (await parse(text, "(raw) => raw == 'a' ? 'A' : raw")).text == b"A\n\x1b[32mb\x1b[0m\n"
    assert await parse(text, "(raw) => raw") == Parsed()


async def test_any_text_survives_and_a_line_stays_one_line(parse):
    parsed = await parse("é😀\0\r\u2028\n\n", r"(raw) => `\n${raw}\n`")
    assert parsed.text.decode() == "\u2028é😀\0\r\u2028\u2028\n\u2028\u2028\n"


async def test_half_of_a_surrogate_pair_is_made_well_formed(parse):
    parsed = await parse(
        "😀\nx\n",
        "(raw) => { if (raw == 'x') throw '\\ud800'; return {msg: raw[0], json: {a: raw[0]}} }",
    )
    assert parsed.text.decode() == "\ufffd\nx\n"
    assert json.loads(parsed.fields) == {"a": "?"}
    assert "\ufffd" in parsed.notices[0]


async def test_more_lines_than_fit_in_one_turn_keep_their_order_and_ids(parse):
    first = "(raw) => raw == '39999' ? {msg: 'last', json: {a: 1}, level: 'warn'} : undefined"
    second = "(line) => { line.msg = `${line.id - 40} ${line.raw}` }"
    parsed = await parse("".join(f"{n}\n" for n in range(40_000)), first, (second, 2))
    assert parsed.text.decode() == "".join(f"{n} {n}\n" for n in range(40_000))
    assert (parsed.marks, parsed.fields) == (b"-" * 39_999 + b"w", b"\n" * 39_999 + b'{"a":1}\n')


async def test_a_throw_leaves_its_line_alone_and_is_reported_once_for_each_owner(parse):
    parser = ("(line) => {\n line.msg += '!';\n if (line.raw == 'b') line.no.such }", 2)
    parsed = await parse("a\nb\nb\n", parser)
    assert parsed.text == b"a!\nb\nb\n"
    [notice] = parsed.notices
    assert "'p0' threw TypeError" in notice
    assert "(line 3)" in notice
    assert await parse("b\n", parser) == Parsed()
    assert (await parse("b\n", parser, owner="api")).notices == [notice]


async def test_a_result_that_makes_no_sense_changes_nothing_and_says_why(parse):
    for result, reason in {
        "{msg: 'x', level: 'loud'}": "'loud' is not trace",
        "{msg: {}, level: 'warn'}": "msg must be text",
        "{msg: 'x', json: [1]}": "json must be an object",
        "{json: globalThis.self = globalThis}": "circular",
        "{json: Array(70).fill().reduce((a) => ({a}), {})}": "deeper than 64",
        "Promise.resolve('x')": "promise",
    }.items():
        parsed = await parse("a\n", f"() => ({result})")
        assert (parsed.text, parsed.marks, parsed.fields) == (None, b"", b"")
        assert reason in parsed.notices[0]


async def test_code_that_does_not_load_is_reported_once_and_the_chain_goes_on(parse):
    parsed = await parse("a\n", "(raw) => {\n)", UPPER)
    [notice] = parsed.notices
    assert parsed.text == b"A\n"
    assert "SyntaxError" in notice
    assert "(line 2)" in notice
    assert await parse("a\n", "(raw) => {\n)", UPPER) == Parsed(b"A\n")


async def test_state_lasts_until_an_edit_or_until_the_owner_is_forgotten(host, parse):
    assert (await parse("a\na\n", COUNTER)).text == b"1\n2\n"
    assert (await parse("a\n", COUNTER, stream="stderr")).text == b"3\n"
    host.forget("web")
    assert (await parse("a\n", COUNTER)).text == b"1\n"
    assert (await parse("a\n", COUNTER.replace("0", "10"))).text == b"11\n"


async def test_fifty_owners_share_no_state_through_globals_or_prototypes(parse):
    code = """(raw) => {
        const seen = `${globalThis.a} ${({}).b} ${Math.c}`;
        globalThis.a = Object.prototype.b = Math.c = raw;
        return seen;
    }"""
    owners = [f"service{n}" for n in range(50)]

    async def everyone():
        parsed = await asyncio.gather(*(parse(f"{name}\n", code, owner=name) for name in owners))
        return [one.text.decode().split() for one in parsed]

    assert await everyone() == [["undefined"] * 3] * 50
    assert await everyone() == [[name] * 3 for name in owners]


async def test_a_parser_that_wrecks_the_built_ins_loses_no_line(parse):
    code = """
        for (const owner of [String.prototype, Array.prototype, RegExp.prototype, JSON])
            for (const key of Object.getOwnPropertyNames(owner))
                try { owner[key] = () => "\\n" } catch {}
        module.exports = (raw) => ({msg: raw + "!", json: {a: 1}})"""
    assert await parse("a\nb\n", code) == Parsed(b"a!\nb!\n", b"", b'{"a":1}\n{"a":1}\n')


async def test_a_parser_that_swaps_its_own_input_loses_no_line(parse):
    code = """Object.defineProperty(Array.prototype, 1, {set() {}, get: () => "x\\n".repeat(5)});
        module.exports = () => 'y'"""
    parsed = await parse("a\nb\n", code)
    assert parsed.text is None
    assert "strike" in parsed.notices[0]


async def test_a_slow_parser_is_not_stopped_and_holds_up_nobody(parse):
    slow = asyncio.create_task(parse("a\n" * 150, SPIN + "(raw) => { spin(10); return 'b' }"))
    for _ in range(3):
        assert await parse("a\n", UPPER, owner="api") == Parsed(b"A\n")
    assert not slow.done()
    assert await slow == Parsed(b"b\n" * 150)


async def test_an_owners_batches_reach_its_parser_in_order(parse):
    code = SPIN + "let n = 0; () => { spin(10); return `${++n}` }"
    first, second = await asyncio.gather(parse("a\n" * 12, code), parse("a\n", code))
    assert (first.text.split()[-1], second.text) == (b"12", b"13\n")


async def test_a_cancelled_call_does_not_hand_its_reply_to_the_next(parse):
    await parse("a\n", UPPER, owner="api")
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(parse("x\n", SPIN + "() => { spin(200); return 'late' }"), 0.05)
    assert await parse("a\n", UPPER, owner="api") == Parsed(b"A\n")


async def test_a_worker_that_was_warmed_up_takes_the_first_lines():
    async with ParserHost() as host:
        host.warm_up()
        while not (pid := host.worker_pid):
            await asyncio.sleep(0.005)
        batch = Batch("web", "web", "stdout", 0, 0, b"a\n")
        parsed = await host.parse(batch, [ParserSource("p", "p", "(raw) => raw + raw", 1)])
        assert (parsed.text, host.worker_pid) == (b"aa\n", pid)
