"""The input that every tool gets."""

import re
from dataclasses import dataclass
from pathlib import Path

LINE = re.compile(rb"L(\d{7}) x{90}\n")  # 100 bytes
LAST_LINE = "THE-END"


@dataclass(frozen=True)
class Workload:
    path: Path
    lines: int
    ticks: int  # lines whose latency is measured, at 100 a second
    services: int

    def write(self) -> None:
        with self.path.open("wb") as file:
            file.writelines(b"L%07d %s\n" % (number, b"x" * 90) for number in range(self.lines))
