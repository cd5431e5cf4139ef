"""Seeded damage, to bytes, to tokens and to the values of JSON."""

import copy
import json
import re

# fmt: off
TOKENS = [
    *"\"'`\\{}[]()<>,:;=#$%&*!?|~@^+-./_ \t\n\r\0\x1b\x7f\x85\xa0\u2028\ufeff²٣ßİ😀",
    "{{", "}}", "${", "$(", "%(", ")s", "**", "..", "//", "/*", "*/", "\\u", "\\ud800", "\\u0000",
    "\\U99999999", "\r\n", "\x1b[", "\x1b]", "[[:", ":]]", "[z-a]", "(?", "<<: ", "&a ", "*a",
    "!!int ", "!!set ", "!!binary ", "? ", "- ", "---\n", "null", "true", "NaN", ".inf", "0x", "0",
    "-1", "1.5", "65536", "1e999", "9" * 20, "9" * 400, "9" * 5000, "2024-13-45", "x" * 300,
]
VALUES = [
    None, True, False, 0, -1, 1, 0.5, 65536, 2**31, 2**63, -(2**63), 10**30, 10**400, 1e308, 1e-320,
    float("inf"), float("nan"), "", " ", "0", "-1", "true", "nan", "²", "\0", "a\nb", "\ud800",
    "\udcff", "😀", "a/b", ".", "..", "~x", "=", "{{", "{{a}}", "'", "(", "a{99999999999}", "[",
    "x" * 300, "9" * 5000, "9999-12-31T23:59:59-23:59", [], [None], [[]], [{}], [""], [1], {},
    {"": ""}, {"a": None}, {"a": {}}, {"\ud800": "\0"},
]
# fmt: on
_WORD = re.compile(rb"[\w.-]+|\s+|.", re.DOTALL)


def mutate(random, data, others=()):
    for _ in range(random.choice((1, 1, 1, 2, 2, 4))):
        way = random.choice((_bytes, _tokens, _tokens, _lines, _json, _json, _json, _json))
        data = way(random, data or b" ", [data or b" ", *filter(None, others)])[:100_000]
    return data


def swap(random, value):
    """A copy with one value, at any depth, replaced, removed, repeated or renamed."""
    root = [copy.deepcopy(value)]
    places = list(_places(root))
    holder, key = random.choice(places)
    old, roll = holder[key], random.random()
    if roll < 0.1 and holder is not root:
        del holder[key]
    elif roll < 0.15 and isinstance(holder, list):
        holder.append(copy.deepcopy(old))
    elif roll < 0.2 and isinstance(holder, dict):
        holder[_spoil(random, key)] = holder.pop(key)
    elif roll < 0.3:
        other, its_key = random.choice(places)
        holder[key] = copy.deepcopy(other[its_key])
    elif roll < 0.55 and isinstance(old, str):
        holder[key] = _spoil(random, old)
    else:
        holder[key] = copy.deepcopy(random.choice(VALUES))
    return root[0]


def _places(holder):
    for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])


def _spoil(random, text):
    at = random.randint(0, len(text))
    return text[:at] + random.choice([*TOKENS, "\ud800"]) + text[at + random.randint(0, 2) :]


def _bytes(random, data, others):
    at, length = random.randrange(len(data)), random.choice((1, 1, 2, 4, 8))
    new = random.choice((b"", random.randbytes(length), b"\xff" * length, b"\0" * length))
    return data[:at] if random.random() < 0.15 else data[:at] + new + data[at + length :]


def _tokens(random, data, others):
    words = _WORD.findall(data)
    at, roll = random.randrange(len(words)), random.random()
    borrowed = random.choice(_WORD.findall(random.choice(others)))
    new = random.choice(TOKENS).encode() if roll < 0.75 else borrowed
    if random.random() < 0.06:  # what finds recursion, and patterns that backtrack
        new = (new + random.choice((b"", words[at])))[:8] * random.choice((40, 3000))
    words[at : at + random.randint(0, 1)] = [new]
    return b"".join(words)


def _lines(random, data, others):
    lines = data.splitlines(keepends=True)
    at, borrowed = random.randrange(len(lines)), random.choice(others).splitlines(keepends=True)
    lines[at : at + random.randint(0, 1)] = random.sample(borrowed, random.randint(0, 1))
    return b"".join(lines)


def _json(random, data, others):
    """Of the whole, or else of one line."""
    for pieces in ([data], data.split(b"\n")):
        at = random.randrange(len(pieces))
        try:
            pieces[at] = json.dumps(swap(random, json.loads(pieces[at]))).encode()
        except (ValueError, RecursionError):
            continue
        return b"\n".join(pieces)
    return (_bytes if b"\0" in data else _tokens)(random, data, others)
