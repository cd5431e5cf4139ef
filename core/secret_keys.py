"""Guessing which variables that nobody marked are secrets, or have one inside."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from urllib.parse import unquote

_SHORTEST_GUESSED_SECRET = 8
_SECRET_KEY = re.compile(
    r"PASSWORD|PASSWD|PASSPHRASE|SECRET|CREDENTIAL|APIKEY|PRIVATE_?KEY|ACCESS_?KEY|API_KEY"
    r"|TOKEN$|(?:^|_)TOKEN_|_(?:KEY|PWD|PAT|AUTH)$|(?:^|_)(?:PASS|DSN|SALT)$",
    re.IGNORECASE,
)
_NAMES_A_PLACE = re.compile(r"_(?:FILE|PATH|DIR)$", re.IGNORECASE)
_SURELY_SECRET_KEY = re.compile(r"(?:PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|_PASS)$", re.I)
_DESCRIBES_A_SECRET = re.compile(
    r"PUBLIC|PUBLISHABLE|(?:CACHE|SORT|PARTITION|PRIMARY|ROUTING)_KEY$|_(?:URL|URI|ENDPOINT|HOST"
    r"|NAME|ID|ARN|TTL|TYPE|HEADER|PREFIX|REGION|ALGORITHM|EXPIRY|TIMEOUT|MS|SECONDS|LENGTH)$",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"postgres(?:ql)?|mysql|mariadb|mongo(?:db)?|redis|rabbitmq|minio(?:admin)?|keycloak|elastic"
    r"|root|admin|guest|user|pass(?:word)?|secret|token|test(?:ing)?|example|default|dummy|unset"
    r"|dev(?:elopment)?|local(?:host)?|placeholder|(?:change|replace)[-_ ]?(?:me|it|this)|todo"
    r"|true|false|none|null|(?:dis|en)abled|required|optional|undefined"
    r"|your[-_ ][a-z_ -]+|<[a-z_ -]+>|x+|\*+|\$\{\w+\}|.*\{\{.*\}\}.*",
    re.IGNORECASE,
)
_USER_AND_PASSWORD = re.compile(
    r"(?:://|^(?=\S{1,600}@(?:tcp|unix)\())([^\s/:@]{0,256}+)(?::([^\s/]{1,512}))?@"
)
_NAMED_CREDENTIAL = re.compile(
    r"(?:password|passwd|pwd|secret|token|(?:api|access|account)[-_]?key|\bsig(?:nature)?)"
    r"""(?:\s?=\s?|"\s?:\s?(?="))(?:"([^"]+)"|'([^']+)'|\{([^}]+)\}|([^\s;&,"']+))"""
    r"|\b(?:Bearer|Basic) ([\w.~+/=-]{16,})",
    re.IGNORECASE,
)
_SHORTEST_TOKEN_AS_USER = 20


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(value[:256]))


def credentials_in(value: str) -> set[str]:
    """Find the passwords and tokens inside a URL, a DSN or a connection string."""
    found = {form for each in _candidates(value) for form in (each, unquote(each))}
    return {each for each in found if _is_telling(each) and not each.startswith(("/", "./"))}


def is_credential(key: str, value: str) -> bool:
    """Tell whether a variable's name makes its whole value a secret, wherever it was set."""
    if _DESCRIBES_A_SECRET.search(key) or re.fullmatch(r"[.~]?(?:/[a-z_.][\w.-]*)+", value):
        return False
    if _SURELY_SECRET_KEY.search(key):
        return _is_telling(value)
    return looks_secret(key, value)


def guessed_secrets(environment: Mapping[str, str]) -> set[str]:
    """Collect the values with a secret's name, and the credentials inside any value."""
    return set(_guessed(tuple(environment.items())))


@lru_cache(4)  # every service of a start inherits the same variables
def _guessed(variables: tuple[tuple[str, str], ...]) -> frozenset[str]:
    named = frozenset(value for key, value in variables if is_credential(key, value))
    return named.union(*(credentials_in(value) for _, value in variables))


def _candidates(value: str) -> Iterator[str]:
    for user, password in _USER_AND_PASSWORD.findall(value):
        if not password and len(user) >= _SHORTEST_TOKEN_AS_USER:
            yield user
        elif password != user and not value.endswith(f"/{password}"):
            yield password
    yield from map("".join, _NAMED_CREDENTIAL.findall(value))


def _is_telling(value: str) -> bool:
    """Tell whether masking a value would spare the ordinary words and numbers of a log."""
    is_ordinary = value.isalpha() or value.isdigit()
    return len(value) >= (6 if is_ordinary else 4) and not is_placeholder(value)


def looks_secret(key: str, value: str) -> bool:
    if len(value) < _SHORTEST_GUESSED_SECRET or not _SECRET_KEY.search(key):
        return False
    if is_placeholder(value):
        return False
    return not (_NAMES_A_PLACE.search(key) and value.startswith(("/", "./", "~/")))
