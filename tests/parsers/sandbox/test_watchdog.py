"""A parser cannot hurt anything."""

import asyncio

import pytest

from runeya.parsers.sandbox.host import Parsed

UPPER = "(raw) => raw.toUpperCase()"
GIANT = "(raw) => raw == 'bomb' ? 'x'.repeat(1e8) : 'ok'"


@pytest.mark.parametrize(
    "body",
    [
        "for (;;);",
        "/(a+)+$/.test('a'.repeat(60) + 'b')",
        "const again = () => Promise.resolve().then(again); again()",
        "const all = []; for (;;) all.push(new Array(1e6).fill(1.5))",
        "const all = []; for (;;) all.push(new Uint8Array(5e7).fill(1))",
        "new ArrayBuffer(2e9)",
        "'a'.repeat(3e8).split('')",
        "return 'x'.repeat(1e8)",
        "return {json: {a: 'x'.repeat(3e6)}}",
    ],
)
async def test_a_bomb_costs_its_parser_a_strike_and_nobody_else_anything(host, parse, body):
    assert await parse("a\n", UPPER, owner="api") == Parsed(b"A\n")
    worker = host.worker_pid
    parsed, bystander = await asyncio.gather(
        parse("a\nb\n", UPPER, f"() => {{ {body} }}", "(raw) => raw + '!'"),
        parse("c\n", UPPER, UPPER, UPPER, owner="api"),
    )
    [notice] = parsed.notices
    assert parsed.text == b"A!\nB!\n"
    assert notice.startswith("Parser 'p1' ")
    assert "strike 1 of 3" in notice
    assert bystander == Parsed(b"C\n")
    assert host.worker_pid != worker


async def test_output_that_is_giant_only_in_sum_is_a_strike(parse):
    parsed = await parse("a\n" * 1000, "() => 'x'.repeat(1e5)")
    assert parsed.text is None
    assert "too much output" in parsed.notices[0]


async def test_memory_hoarded_over_many_batches_is_a_strike(parse):
    code = "const all = []; () => { all.push(new ArrayBuffer(3e7)) }"
    notices = [notice for _ in range(8) for notice in (await parse("a\n", code)).notices]
    assert len(notices) == 1
    assert "too much memory" in notices[0]


async def test_garbage_is_not_hoarding(parse):
    code = "() => { globalThis.last = new ArrayBuffer(8e6); return 'x'.repeat(1e6) }"
    for _ in range(120):
        assert (await parse("a\n", code)).notices == []


async def test_three_strikes_turn_a_parser_off_for_everyone_until_it_is_edited(parse):
    for _ in range(2):
        await parse("bomb\n", GIANT)
    assert await parse("a\n", GIANT) == Parsed(b"ok\n")
    *_, off = (await parse("bomb\n", GIANT)).notices
    assert "off until it is edited" in off
    assert await parse("a\n", GIANT) == Parsed()
    assert await parse("a\n", GIANT, owner="api") == Parsed(notices=[off])
    assert await parse("a\n", GIANT + " ") == Parsed(b"ok\n")
    assert await parse("a\n", GIANT) == Parsed(b"ok\n")


async def test_batches_queued_behind_the_third_strike_do_not_run_the_parser(parse):
    parsed = await asyncio.gather(*(parse("bomb\n", GIANT, owner=str(n)) for n in range(8)))
    assert sum("strike" in notice for one in parsed for notice in one.notices) == 3


async def test_a_parser_has_no_files_network_environment_or_timers(parse):
    names = """require process fetch XMLHttpRequest WebSocket read readbuffer load os print Worker
        setTimeout setInterval queueMicrotask Atomics SharedArrayBuffer WebAssembly
        FinalizationRegistry WeakRef""".split()  # noqa: SIM905
    parsed = await parse(
        "\n".join(names) + "\n", "(name) => typeof Function('return this')()[name]"
    )
    assert parsed.text.split() == [b"undefined"] * len(names)
    importer = "let got = 'nothing'; () => { import('fs').then(() => got = 'fs'); return got }"
    assert [(await parse("a\n", importer)).text for _ in range(2)] == [b"nothing\n"] * 2
