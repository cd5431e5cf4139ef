import os

import pytest
from fixtures.state_files import StateFiles, service

from support.waiting import until

SLOW = """(raw) => {
  if (raw.includes("/health")) return { hide: true };
  if (raw.includes("900ms")) return { msg: `é ${raw}`, level: "warn", json: { ms: 900 } };
}"""
SAMPLE = "GET /health\nGET /café hunter2\nGET / 900ms\n"
ECHO = """
    import os, sys
    while True:
        with open(sys.argv[1], "rb") as fifo:
            os.write(1, fifo.read())
"""


@pytest.fixture
def files(tmp_path, monkeypatch):
    made = StateFiles(tmp_path, monkeypatch)
    made.write(services=[service("web", parserIds=["old"]), service("api")])
    made.write(settings={"logParsers": [{"name": "old", "code": SLOW}]})
    return made


def chains(files):
    return [each.get("parserIds") for each in files.read("services")]


def test_services_follow_a_parser_that_is_added_renamed_moved_and_removed(files):
    code = "\ufeff(line) =>\r\n  line".encode("utf-16-le")
    files.run("parser", "add", "new", "-", "--version", "2", "--service", "web", stdin=code)
    old, new = files.json("parser", "list")
    assert (new["code"], new["version"], new["services"]) == ("(line) =>\n  line", 2, ["web"])
    files.run("parser", "set", "old", "--name", "first", "--service", "api", "--service", "web")
    assert chains(files) == [["first", "new"], ["first"]]
    assert files.json("parser", "list")[0]["id"] == old["id"]
    files.run("parser", "set", "new", "--service", "")
    assert chains(files) == [["first"], ["first"]]
    files.run("parser", "rm", old["id"])
    assert chains(files) == [None, None]
    assert files.run("parser", "list").stdout.split() == ["NAME", "VERSION", "SERVICES", "new", "2"]


@pytest.mark.parametrize(
    ("arguments", "code", "field", "words"),
    [
        (("add", "p", "-"), "(raw) => {\n\n  return ]\n}", "code", "line 3"),
        (("add", "p", "-"), " \n", "code", "no code"),
        (("add", "p", "-"), f"() => '{'x' * 17_000}'", "code", "16 KB"),
        (("add", "old", "-"), "() => {}", "name", "already"),
        (("set", "old", "--name", ""), "", "name", "name"),
        (("set", "old", "--service", "wbe"), "", "services", "'web'"),
        (("set", "odl", "--version", "2"), "", "name", "'old'"),
        (("set", "old"), "", None, "nothing to change"),
        (("test", "old", "--service", "web"), "", None, "no stored lines"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_changes_nothing_and_names_its_field(files, arguments, code, field, words):
    error = files.fails("parser", *arguments, stdin=code)
    assert error.field == field and words in str(error)


def test_an_invalid_parser_can_be_fixed_and_check_names_the_line_of_a_syntax_error(files):
    files.write(settings={"logParsers": [{"name": "old", "code": "(a) => {\n]", "version": 3}]})
    files.run("parser", "set", "old", "--version", "2")
    outcome = files.run("check")
    assert outcome.exit_code == 2 and "parser 'old', line 2 of its code" in outcome.stderr


@pytest.mark.parametrize(
    "sample",
    [SAMPLE.rstrip().encode(), SAMPLE.replace("\n", "\r\n").encode("utf-16")],
    ids=["no final newline", "from PowerShell"],
)
def test_trying_a_parser_shows_before_and_after_and_no_secret(files, sample):
    files.run("secret", "set", "api", "TOKEN", stdin="hunter2")
    assert files.run("parser", "test", "old", stdin=sample).stdout.splitlines() == [
        "- GET /health",
        "    hidden",
        "  GET /café ********",
        "- GET / 900ms",
        "+ é GET / 900ms",
        '    level: warn  fields: {"ms": 900}',
    ]


def test_a_running_stack_chains_parsers_takes_edits_at_once_and_outlives_a_runaway(checkout):
    def say(name, text):
        (checkout.root / f"{name}.fifo").write_text(text)

    def stored(name, last):
        def found():
            rows = checkout.api("GET", f"/logs?service={name}&stream=stdout")["lines"][::-1]
            return rows if rows and rows[-1]["text"].startswith(last) else None

        return until(found)

    program = checkout.script("echo.py", ECHO)
    uses = {"web": ["b", "a"], "wild": ["loop", "a"]}
    checkout.services(
        *(
            {"name": name, "command": f"{program} {name}.fifo", "parserIds": ids, "readyAfterMs": 0}
            for name, ids in uses.items()
        )
    )
    parsers = {
        "a": '(raw) => raw + " a"',
        "b": 'k = "hunter" + 2; (r) => ({ msg: `${r} ${k}`, hide: r == "noise", json: { k } })',
        "loop": '(raw) => { while (raw == "spin"); }',
    }
    checkout.state(
        "settings.json", {"logParsers": [{"name": k, "code": v} for k, v in parsers.items()]}
    )
    checkout.run("secret", "set", "web", "TOKEN", stdin="hunter2")
    for name in uses:
        os.mkfifo(checkout.root / f"{name}.fifo")
    checkout.up()
    pid = checkout.row("web")["pid"]

    say("wild", "before\nspin\nafter\n")
    say("web", "noise\none\n")
    [row] = stored("web", "one")
    assert (row["text"], row["fields"]) == ("one ******** a", {"k": "********"})
    assert [row["text"] for row in stored("wild", "after")] == ["before a", "spin a", "after a"]
    assert "strike 1 of 3" in checkout.run("logs", "wild").stdout

    checkout.run("parser", "set", "b", "-", stdin='(raw) => raw + " edited"')
    say("web", "two\n")
    assert stored("web", "two")[-1]["text"] == "two edited a"
    assert checkout.run("logs", "web", "--raw", "--plain").stdout == "noise\none\ntwo\n"
    tried = checkout.json("parser", "test", "a", "--service", "web", "-n", "2")
    assert [line["after"] for line in tried["lines"]] == ["one a", "two a"]
    assert checkout.row("web")["pid"] == pid
    assert not [p for p in checkout.data.glob("logs/*/*") if b"hunter2" in p.read_bytes()]
