from runeya.controller.observe.logs.preview import Fault, PreviewedLine, preview
from runeya.core.logs.chunk import Stream
from runeya.core.logs.masking import MASK, Masker
from runeya.core.protocol.spec import ParserSource


async def run(code, *lines):
    return await preview(ParserSource("p", "p", code, 2), lines, "web", Masker(["hunter2"]))


async def test_a_preview_shows_what_would_be_stored_and_no_secret():
    code = """let n = 0;
    (line) => {
      if (line.msg === "boom") throw new Error("hunter" + 2);
      if (line.source === "stderr") return { hide: true };
      if (line.msg.startsWith("WARN")) return;
      const msg = `${line.label} ${++n} ${line.msg.length}\\nhunter${2}`;
      return { msg, level: "info", json: { key: "hunter" + 2 } };
    }"""
    shown = await run(
        code,
        ("\x1b[1mhunter2\x1b[0m", Stream.STDOUT),
        ("noise", Stream.STDERR),
        ("started", Stream.SYSTEM),
        *((text, Stream.STDOUT) for text in ("boom", "WARN low", "")),
    )
    assert shown.lines[:4] == (
        PreviewedLine(MASK, f"web 1 8\n{MASK}", "info", {"key": MASK}, False),
        PreviewedLine("noise", "noise", None, None, True),
        PreviewedLine("started", "started", None, None, False),
        PreviewedLine("boom", "boom", None, None, False),
    )
    assert (shown.lines[4].level, shown.lines[5].after) == ("warn", f"web 2 0\n{MASK}")
    assert f"{MASK} (line 3)" in shown.notices[0] and not shown.fault


async def test_code_that_does_not_load_is_a_fault_with_its_line_even_with_no_sample():
    shown = await run("(line) => {\n  return ]\n}")
    assert shown.fault == Fault("SyntaxError: Unexpected token ']'", 2)
