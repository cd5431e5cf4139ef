from runeya.core.protocol.spec import ParserSource
from runeya.parsers.sandbox.syntax import check_parsers


def check(codes):
    return check_parsers([ParserSource(code, "name", code, 1) for code in codes])


def test_every_way_to_write_a_function_is_accepted():
    codes = [
        "raw => raw",
        "(raw) => raw; // done",
        "function (raw) { return raw };",
        "// A comment.\nfunction parse(raw) { return raw }\n",
        "function parse(raw) { return raw }; // done",
        "(function () { let n = 0; return () => n++ })()",
        "'use strict';\nfunction help() {}\nmodule.exports = function () { help() };\n1",
        "const seen = new Set();\n(raw) => seen.add(raw)",
    ]
    assert check(codes) == {}


async def test_each_fault_is_named_with_its_line_even_from_a_running_loop():
    expected = {
        "(raw) => {\n  return 1 +;\n}": ("SyntaxError", 2),
        "function (raw) {\n\n  let 1;\n}": ("SyntaxError", 3),
        "(raw) => {\n  raw;\n": ("Unexpected end of input", 2),
        "while (true);": ("While loading, the code ran for more than", None),
        "\n\nconst fs = require('fs');": ("require is not defined", 3),
        "": ("must be a function", None),
        "module.exports = {parse() {}}": ("must be a function", None),
        "async (raw) => raw": ("not async", None),
        "function* (raw) {}": ("generator", None),
        "throw '\ud800'": ("?", None),
    }
    faults = check([*expected, "raw => raw"])
    assert faults.keys() == expected.keys()
    for code, (message, line) in expected.items():
        assert message in faults[code].message
        assert faults[code].line == line
