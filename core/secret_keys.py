"""Guessing from its key whether a variable that nobody marked holds a secret."""

import re

_SHORTEST_GUESSED_SECRET = 8
_SECRET_KEY = re.compile(
    r"PASSWORD|PASSWD|PASSPHRASE|SECRET|CREDENTIAL|APIKEY|PRIVATE_?KEY|ACCESS_?KEY|API_KEY"
    r"|TOKEN$|(?:^|_)TOKEN_|_(?:KEY|PWD|PAT|AUTH)$|(?:^|_)(?:PASS|DSN|SALT)$",
    re.IGNORECASE,
)
_NAMES_A_PLACE = re.compile(r"_(?:FILE|PATH|DIR)$", re.IGNORECASE)


def looks_secret(key: str, value: str) -> bool:
    if len(value) < _SHORTEST_GUESSED_SECRET or not _SECRET_KEY.search(key):
        return False
    return not (_NAMES_A_PLACE.search(key) and value.startswith(("/", "./", "~/")))
