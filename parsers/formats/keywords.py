"""A level from the wording of a line that states none."""

import re

from ...core.logs.levels import Level

_REACH = 2000  # further into a line, a word is data and no longer the message

# A word on its own: not part of a path, a flag, an identifier, a quotation or an assignment.
_WORD = re.compile(
    r"""(?<![^\s(\[])
    (?: (?P<fatal> fatal(?=:|\ error) )
      | (?P<error> error | exception | failed | panic(?=:|\ serving|\ recovered) | err(?=[:!]) )
      | (?P<errors> errors | failures? | failing )
      | (?P<warn> warning | warn(?=:) )
      | (?P<warnings> warnings )
    )(?=$|[\s:!,;)\]\[(]|\.(?:\s|$))""",
    re.VERBOSE | re.ASCII,
)
_DENIED_BEFORE = re.compile(
    r"(?:(?<![\w.:])0|\b(?:no|zero|without|not|on|if|level|set to)(?: an?y?n?)?) $"
)
_NONE_COUNTED = re.compile(r"(?<![\w.:])0 \w+ $")  # "0 tests failed"
_DENIED_AFTER = re.compile(
    r"(?:\(s\))?:? +(?:0(?![\w.])|(?:none|null|nil|false|undefined)\b|<nil>)"
    r"| (?:handl|report|track|log\b|page|rate|count|monitor|boundar|level)"
)
_COUNTED = re.compile(r"(?<![\w.:])[1-9]\d* $")
_PASSED_TEST = re.compile(r"\s*(?:[✓✔√] |ok \d+ )")  # whatever its title says
_CLASS_NAME = re.compile(r"(?:(Error|Exception)|Warning)(?<=\w{6})(?: \[\w+\])?: ", re.ASCII)


def level_by_keywords(text: str) -> Level | None:
    lowered = text[:_REACH].lower()
    if not (
        "err" in lowered
        or "fail" in lowered
        or "warn" in lowered
        or "fatal" in lowered
        or "panic" in lowered
        or "exception" in lowered
    ):
        return None
    if _PASSED_TEST.match(text):
        return None
    # The first word decides: "warning: unused variable error" is a warning.
    position, level = _first_word(lowered)
    if named := _CLASS_NAME.search(text, 0, position):
        return Level.ERROR if named[1] else Level.WARN
    return level


def _first_word(lowered: str) -> tuple[int, Level | None]:
    counted_warnings = None
    for word in _WORD.finditer(lowered):
        start = word.start()
        before = (lowered, max(0, start - 24), start)
        if _DENIED_BEFORE.search(*before) or _DENIED_AFTER.match(lowered, word.end()):
            continue
        if word[0] == "failed" and _NONE_COUNTED.search(*before):
            continue
        if word.lastgroup in ("fatal", "error", "warn"):
            return start, Level(word.lastgroup)
        if _COUNTED.search(*before):
            if word.lastgroup == "errors":
                return start, Level.ERROR
            counted_warnings = Level.WARN
    return len(lowered), counted_warnings
