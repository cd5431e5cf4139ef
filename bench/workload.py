"""The input that every tool gets. The files that only some cases need are written at first use."""

import json
import random
import re
import string
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from pathlib import Path

LINE = re.compile(rb"L(\d{7}) x{90}\n")  # 100 bytes
LAST_LINE = "THE-END"
_SECRET_SIZES = (8, 10, 12, 16, 20, 24, 32, 40, 48, 64) * 2
_SECRET_CHARACTERS = string.ascii_letters + string.digits + "/+-_@!"
SECRETS = [
    "".join(random.Random(n).choices(_SECRET_CHARACTERS, k=size))
    for n, size in enumerate(_SECRET_SIZES)
]
_PATHS = ("/api/orders", "/api/users", "/api/cart/items", "/static/app.js", "/errors/recent")
_MESSAGES = ("request completed", "cache miss", "order saved", "sent mail to the customer")
_TRACES = (
    "Traceback (most recent call last):\n"
    + '  File "/srv/shop/orders/views.py", line #, in create\n    return save(order)\n' * 4
    + "KeyError: 'order #'",
    "TypeError: Cannot read properties of undefined (reading 'id#')"
    + "\n    at Layer.handle (/srv/shop/node_modules/express/lib/router/layer.js:#:5)" * 9,
    "java.lang.IllegalStateException: order # is closed"
    + "\n\tat com.example.shop.OrderService.save(OrderService.java:#)" * 9,
)


@dataclass(frozen=True)
class Workload:
    path: Path
    lines: int
    ticks: int  # lines whose latency is measured, at 100 a second
    services: int

    def write(self) -> None:
        with self.path.open("wb") as file:
            file.writelines(b"L%07d %s\n" % (number, b"x" * 90) for number in range(self.lines))

    @cached_property
    def json_path(self) -> Path:
        dice = random.Random(1)
        return self._write_half("json", (_json_line(dice, number) for number in count()))

    @cached_property
    def mixed_path(self) -> Path:
        return self._write_half("mixed", _mixed_lines(random.Random(2)))

    def _write_half(self, name: str, lines: Iterator[str]) -> Path:
        """Write half as many of these longer lines, so that retention removes none."""
        path = self.path.with_name(name)
        with path.open("w") as file:
            file.writelines(f"{line}\n" for line in islice(lines, self.lines // 2))
        return path


def _json_line(dice: random.Random, number: int) -> str:
    """Make a request's record: 1% are errors, 2% are warnings, and 5% took over 150 ms."""
    level = dice.choices(("info", "debug", "warn", "error"), (87, 10, 2, 1))[0]
    record = {
        "time": 1_790_000_000_000 + number,
        "level": level,
        "msg": dice.choice(_MESSAGES),
        "req": {"method": "GET", "path": f"{dice.choice(_PATHS)}/{number}"},
        "status": {"warn": 404, "error": 500}.get(level, 200),
        "ms": round(dice.expovariate(1 / 50), 1),
        "error": "connection refused" if level == "error" else None,
    }
    return json.dumps(record, separators=(",", ":"))


def _mixed_lines(dice: random.Random) -> Iterator[str]:
    """Make 60% JSON, 35% access lines and 5% stack traces. One line in 1,000 holds a secret."""
    for number in count():
        kind = dice.choices(("json", "access", "trace", "secret"), (600, 349, 5, 1))[0]
        if kind == "json":
            yield _json_line(dice, number)
        elif kind == "access":
            request = f"GET {dice.choice(_PATHS)}/{number} HTTP/1.1"
            status = dice.choices((200, 304, 404, 500), (87, 10, 2, 1))[0]
            yield (
                f'10.0.0.{number % 250} - - [25/Dec/2026:09:00:00 +0000] "{request}" {status} '
                f'{dice.randrange(9000)} "-" "Mozilla/5.0 (X11; Linux x86_64) Firefox/140.0"'
            )
        elif kind == "trace":
            yield from dice.choice(_TRACES).replace("#", str(number)).split("\n")
        else:
            yield f"connecting to the database as app with {dice.choice(SECRETS)}"
