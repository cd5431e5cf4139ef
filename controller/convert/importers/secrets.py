"""Finding the secrets in what another tool kept as plain text."""

import re

from ....core.secret_keys import looks_secret
from .variables import STAND_IN, Variable, replace_variables, stand_in

_SURELY_SECRET_KEY = re.compile(
    r"(?:PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|_PASS|API_?KEY)$", re.I
)
_SWITCHES = frozenset({"true", "false", "yes", "no", "on", "off", "none", "null", "0", "1"})
_PLAIN = r"""[^\s'"`\0$\\;&|<>()]"""
_INSIDE = re.compile(
    r"""://[^\s/:@'"]{0,512}:(?P<PASSWORD>[^\s/'"\0$][^\s/'"\0]{0,511})@"""
    r"|(?P<TOKEN>\b(?:gh[pousr]_|github_pat_|glpat-|[sr]k_(?:live|test)_|sk-|xox[abprs]-)[\w-]{16,}"
    r"|\bAKIA[A-Z0-9]{16}\b|(?<=Bearer )[\w.~+/=-]{8,}|(?<=hooks\.slack\.com/services/)[\w/]+)"
)
_NAMED = re.compile(
    r"(?<![\w-])(?:(?P<key>[\w-]{1,80})=|(?P<flag>--[\w-]{1,80})[ ]+(?!-))"
    rf"""(?=(?:'(?P<single>[^'\0]+)'|"(?P<double>[^"\0$`\\]+)"|(?P<bare>{_PLAIN}{{1,2048}}+)(?![\0$\\])))"""
)


def is_secret(key: str, value: str) -> bool:
    return _key_says_so(key, value) or "PRIVATE KEY-----" in value or bool(_spans(value))


class Lifter:
    """Takes secrets out of texts that are stored as they are, and leaves a variable for each."""

    def __init__(self, secrets: dict[str, str], taken: set[str]) -> None:
        self._secrets = secrets
        self._taken = taken

    def lift(self, text: str) -> str:
        text = replace_variables(text, self._without_secret_default)
        for start, end, hint in reversed(_spans(text)):
            text = text[:start] + self.keep(hint, text[start:end]) + text[end:]
        return text

    def keep(self, hint: str, secret: str) -> str:
        stem = "IMPORTED_" + re.sub(r"[^A-Z0-9]+", "_", hint.upper()).strip("_")
        key, number = stem, 1
        while key in self._taken or self._secrets.get(key, secret) != secret:
            number += 1
            key = f"{stem}_{number}"
        self._secrets[key] = secret
        return stand_in(key, one_word=True)

    def _without_secret_default(self, variable: Variable) -> str:
        operand = variable.operand
        if variable.operator.endswith("-") and not STAND_IN.search(operand):
            secret = is_secret(variable.key, operand)
            operand = self.keep(variable.key, operand) if secret else operand
        else:
            operand = self.lift(operand)
        return stand_in(variable.key, variable.operator, operand, one_word=variable.one_word)


def without_secrets(text: str) -> str:
    for start, end, _ in reversed(_spans(text)):
        text = f"{text[:start]}********{text[end:]}"
    return text


def _key_says_so(key: str, value: str) -> bool:
    if not value or value.lower() in _SWITCHES or value.startswith(("/run/secrets/", "./")):
        return False
    key = key.strip("-").replace("-", "_")
    return looks_secret(key, value) or bool(_SURELY_SECRET_KEY.search(key))


def _spans(text: str) -> list[tuple[int, int, str]]:
    """Where secrets are, in order and apart, each with a word for what it is."""
    found = [(*m.span(m.lastgroup or 0), m.lastgroup or "") for m in _INSIDE.finditer(text)]
    for match in _NAMED.finditer(text):
        key, kind = match["key"] or match["flag"], match.lastgroup or ""
        is_switch = key.startswith(("--no-", "--ask-", "--skip-"))
        names_a_file = key.startswith("-") and re.search(r"^[./~]|\.(?:pem|key|json)$", match[kind])
        if not is_switch and not names_a_file and _key_says_so(key, match[kind]):
            found.append((*match.span(kind), key))
    apart: list[tuple[int, int, str]] = []
    for span in sorted(found, key=lambda span: (span[0], -span[1])):
        if not apart or span[0] >= apart[-1][1]:
            apart.append(span)
    return apart
