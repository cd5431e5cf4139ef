import json
from pathlib import Path

import pytest

from runeya.core.logs.ansi import strip_text_escapes
from runeya.parsers.formats.classifier import Classifier
from runeya.parsers.formats.prefixes import split_prefix
from runeya.parsers.formats.table import FORMATS, format_of

SAMPLES = Path(__file__).with_name("samples")

# The initial of each record's level, or "-" for none.
RECORDS = {
    "apache-access": "iwwe",
    "apache-error": "iiiieeii",
    "bunyan": "diwef",
    "ecs": "diwef",
    "go": "ee",
    "go-logging": "-e" + "iwe" * 4,
    "java": "e",
    "log4j": "diwef" + "ie",
    "nginx-access": "iwe",
    "nginx-error": "iieiif",
    "node": "eeeeee",
    "pino": "tdiwef",
    "pino-pretty": "tdiwef",
    "postgres": "iiiiewif",
    "python": "eee",
    "python-logging": "diwef" * 3,
    "rails": "i-i--i-e" + "iii--iii--f",
    "redis": "wiiiiiiiw-iwwe",
    "rust": "-eeee",
    "structlog": "diwef" * 4,
    "uvicorn": "iiiieiii",
    "winston": "diwe" * 3,
    "zap": "iwe" + "iw----e",
    "aspnet": "iwete" + "e",
    "cargo": "-ee-w-w-",
    "celery": "wiwiie-",
    "django": "--------w-" + "i-wei",
    "elixir": "-i-w-ee",
    "esbuild": "ee",
    "express": "iwei",
    "exunit": "----e-e",
    "flask": "--w-iwei",
    "gin": "iwe",
    "go-build": "ee",
    "go-test": "e-",
    "gradle": "ee-",
    "jest": "e---",
    "laravel": "eiw",
    "maven": "iei",
    "minitest": "--------eee",
    "mocha": "-----e",
    "nest": "iew",
    "next": "-------i--w--ei",
    "next-pages": "eewe-",
    "nodemon": "-----e",
    "npm": "e---e",
    "others": "ie-eweeeeeefe",
    "phoenix": "iede",
    "php": "--i--w--wf--i-",
    "pytest": "-----e---e-ee",
    "rake": "e",
    "ruby": "eee",
    "tsc": "ee",
    "unittest": "--e---e",
    "vite": "---ee",
}


def read(text):
    classifier = Classifier()
    return [classifier.read(line) for line in strip_text_escapes(text).splitlines()]


def records(text):
    return "".join((r.level or "-")[0] for r in read(text) if not r.continues)


def sample(name):
    return next(SAMPLES.rglob(f"{name}.txt")).read_text()


@pytest.mark.parametrize("name", sorted(path.stem for path in SAMPLES.rglob("*.txt")))
def test_a_programs_output_gives_one_record_for_each_thing_logged(name):
    assert records(sample(name)) == RECORDS[name]


def test_every_format_has_a_sample():
    text = strip_text_escapes("".join(map(sample, RECORDS)))
    lines = (split_prefix(line)[1].rstrip() for line in text.splitlines())
    seen = {row.name for line in lines if (row := format_of(line))}
    assert {row.name for row in FORMATS} - seen == set()


@pytest.mark.parametrize("prefix", ["[1] ", "@shop/web:dev: ", "db-1  | ", "10:00:00 web.1 | "])
def test_a_wrappers_prefix_changes_nothing(prefix):
    for name in RECORDS:
        wrapped = "".join(prefix + line for line in sample(name).splitlines(keepends=True))
        assert read(wrapped) == read(sample(name)), name


def test_a_trace_survives_the_lines_of_another_source_but_not_for_ever():
    text = "[api] TypeError: x\n[web]     ready\n[api]     at f (/a.js:1:1)\n[api] next\n"
    assert [r.level for r in read(text)] == ["error", None, "error", None]
    classifier = Classifier()
    for line in ["[api] TypeError: x", *["[web] tick"] * 40]:
        classifier.read(line)
    assert not classifier.in_error


@pytest.mark.parametrize("name", ["python", "node", "java", "go", "ruby", "rake"])
def test_every_line_of_a_trace_has_its_level(name):
    assert {reading.level for reading in read(sample(name))} == {"error"}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("apache-access", {"method": "GET", "path": "/nope", "status": 404, "bytes": 236}),
        ("apache-error", {"module": "authz_core", "pid": 7110, "client": "127.0.0.1:33642"}),
        ("bunyan", {"name": "app", "status": 200}),
        ("celery", {"process": "MainProcess", "msg": "celery@box ready."}),
        ("next", {"path": "/boom", "status": 500, "duration_ms": 5628}),
        ("ecs", {"message": "slow"}),
        ("go-logging", {"err": "no route"}),
        ("go-logging", {"file": "main.go", "line": 8, "msg": "slow"}),
        ("log4j", {"thread": "main", "logger": "com.example.App", "msg": "slow"}),
        ("nginx-access", {"status": 502, "user_agent": "curl/7.88.1"}),
        ("nginx-error", {"connection": 2, "request": "GET /error.html HTTP/1.1"}),
        ("postgres", {"pid": 7235, "duration_ms": 0.384}),
        ("python-logging", {"time": "2026-12-25 09:14:40,434", "logger": "app.db", "msg": "slow"}),
        ("rails", {"status": 500, "duration_ms": 0, "pid": 7414}),
        ("redis", {"pid": 7198, "role": "M", "msg": "Server initialized"}),
        ("structlog", {"event": "error page shown", "status": 200}),
        ("uvicorn", {"method": "GET", "path": "/boom", "status": 500}),
        ("winston", {"status": 200, "msg": 'error page shown {"status":200}'}),
        ("zap", {"status": 200, "time": "2026-12-25T09:18:11.269Z"}),
    ],
)
def test_real_output_gives_fields_with_numbers_as_numbers(name, expected):
    assert any(expected.items() <= (r.fields or {}).items() for r in read(sample(name)))


@pytest.mark.parametrize(
    ("line", "level"),
    [
        ("INFO Error: nothing is wrong", "info"),
        ('INFO:werkzeug:127.0.0.1 - - [25/Dec/2026 09:00:00] "GET / HTTP/1.1" 500 -', "info"),
        ("[web] [debug] retry failed", "debug"),
        ("myapp.db WARNING connection failed", "warn"),
        ("Dec 25 09:00:00 box app[12]: error: no space", "error"),
        ("[09:00:00 INF] request failed", "info"),
        ("ERRO[0000] no route", "error"),
        (" WARN app::db: pool error", "warn"),
        ("time=1 level=INFO+2 msg=failed", "info"),
        ("at=error code=H12", "error"),
        ("saved user level=debug err=failed", "debug"),
        ('{"level":30,"msg":"x","level":"error"}', "info"),
        ('{"level":50,"msg":"cut sho', "error"),
        ('{"log":{"level":"warn"},"message":"failed"}', "warn"),
        ('{"severity":"CRITICAL"}', "fatal"),
        ('{"message":"x","level":200,"level_name":"INFO"}', "info"),
        ("2026-12-25 09:00:00.000 UTC [7] app@shop ERROR:  deadlock detected", "error"),
        ("[Fri Dec 25 09:00:00 2026] [error] [client 10.0.0.1] File does not exist", "error"),
        ("2026-12-25T09:00:00.000Z  WARN 12 --- [  main] o.s.web.App  : failed", "warn"),
    ],
)
def test_a_stated_level_beats_keywords(line, level):
    assert Classifier().read(line).level == level


@pytest.mark.parametrize(
    ("line", "level"),
    [
        ("Found 0 errors. Watching for file changes.", None),
        ("Found 2 errors. Watching for file changes.", "error"),
        ("Found 0 errors and 3 warnings", "warn"),
        ("0 Error(s)", None),
        ("Tests: 12 passed, 0 failed", None),
        ("Tests: 2 failed, 10 passed", "error"),
        ("Failed: 0, Passed: 4", None),
        ("finished without error", None),
        ("request done, error: null", None),
        ("installed the error handler", None),
        ("GET /api/error 200 4ms", "info"),
        ("compiled src/error.ts with --no-error-on-unmatched", None),
        ("log level set to ERROR", None),
        ("log level set to DEBUG", None),
        ("src/a.ts(3,1): error TS2322: no", "error"),
        ("main.c:3:1: warning: unused variable error", "warn"),
        ("npm ERR! code ENOENT", "error"),
        ("fatal: not a git repository", "fatal"),
        ("(node:12) DeprecationWarning: Buffer() failed us", "warn"),
        ("could not load: TypeError: x is not a function", "error"),
        ("2026/12/25 09:00:00 http: panic serving 127.0.0.1:5: boom", "error"),
        ("connect failed, see the DEBUG output", "error"),
        ('{"error":null,"msg":"ok"}', None),
        ('{"error":"refused"}', "error"),
        ("listening on port 3000", None),
    ],
)
def test_wording_gives_a_level_only_when_it_reports_trouble(line, level):
    assert Classifier().read(line).level == level


PYTHON = 'Traceback (most recent call last):\n  File "a.py", line 1, in f\n    f()\n'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{PYTHON}KeyError: 1\n" * 2, "ee"),
        (f"INFO starting\n{PYTHON}KeyboardInterrupt\nready\n", "ie-"),
        (f"ERROR boom\n{PYTHON}KeyError: 1\n{PYTHON}KeyError: 2\n", "ee"),
        (f"ERROR:root:{PYTHON}KeyError: 1\n", "e"),
        (f"{PYTHON}INFO:root:from another thread\n", "ei"),
        (f"{PYTHON}db.OperationalError: x\n[SQL: select 1]\n(Background on this error at: x)", "e"),
        (f"{PYTHON}ValidationError: 1 validation error for User\nname\n  Field required\n", "e"),
        ("Error: a\n    at f (a.js:1:1)\nError: b\n    at f (a.js:1:1)\nready\n", "ee-"),
        ("ERROR boom\n\norg.app.Missing: a\nb\n\tat A.f(A.java:1)\nready\n", "e-"),
        ("ERROR one\nERROR two\n INFO three\n", "eei"),
        ("INFO config\n  error: false\n  retries: 3\nready\n", "i-"),
        ("fatal error: all goroutines are asleep\n\ngoroutine 1 [select]:\nmain.main()\n", "f"),
        ("thread 'main' panicked at 'boom', a.rs:1:1\nready\n", "e-"),
        ("ERROR boom\n\n\n\n\n" + PYTHON, "e-e"),
    ],
)
def test_a_trace_is_one_record_and_ends_where_it_should(text, expected):
    assert records(text) == expected


def test_a_message_that_no_frames_follow_does_not_swallow_the_log():
    readings = read('Exception in thread "main" app.Broken\n' + "tick\n" * 100)
    assert readings[1].continues
    assert readings[-1] == (None, None, False)


@pytest.mark.parametrize(
    "line",
    [
        '{"a":NaN,"b":1e999,"c":-Infinity}',
        '{"a":"\\ud800"}',
        "a=nan b=1e999 c=" + "9" * 5000,
    ],
)
def test_fields_can_always_be_written_as_strict_json(line):
    fields = Classifier().read(line).fields
    assert fields
    json.dumps(fields, allow_nan=False, ensure_ascii=False).encode()


@pytest.mark.parametrize("depth", [65, 500, 200_000])
def test_json_nested_too_deep_keeps_its_level_and_has_no_fields(depth):
    line = '{"level":"warn","a":' + "[" * depth + "]" * depth + "}"
    assert Classifier().read(line) == ("warn", None, False)


@pytest.mark.parametrize(
    "piece", ["a", "1 ", " ", "[", "a.", "/a", '" ', 'a="', "a='", "a=1 ", "\\", '{"a":', "error "]
)
def test_a_line_of_a_mebibyte_does_not_hang_a_pattern(piece):
    """Work that grew with the square of the length would run into the suite's timeout."""
    body = piece * (2**20 // len(piece))
    for start in ("", "INFO ", '1.2.3.4 - - [25/Dec/2026:09:00:00 +0000] "GET '):
        classifier = Classifier()
        assert classifier.read("panic: boom").level == "error"
        classifier.read(start + body + '" x=: }')
        assert classifier.read("INFO next") == ("info", {"msg": "next"}, False)


def test_a_quoted_number_or_a_passed_test_beats_the_word_error():
    assert Classifier().read('{"level":"30","msg":"error here"}').level == "info"
    assert Classifier().read("  ✓ handles error responses (3 ms)").level is None
