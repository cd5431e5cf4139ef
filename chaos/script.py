"""What happens in a campaign and when, as a function of the seed alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from random import Random

from .reality import Role
from .site import SECRET_PREFIX, Side
from .stack import ENVIRONMENTS, SERVICES

_FAULTS_PER_ROUND = 10
_COMMANDS_PER_ROUND = 6
_ROUND_SECONDS = 8.0
_LONGEST_SECONDS = 3.0  # of a passing fault
_LONG_CUT_SECONDS = 9.0  # past the silence at which a link is dropped


class Harm(StrEnum):
    KILL = "kill"
    PAUSE = "freeze briefly"
    FREEZE = "freeze for good"
    CUT = "cut the link"
    CORRUPT = "corrupt a state file"
    REWRITE = "rewrite a state file"
    FILL = "fill the disk"
    SWITCH = "switch to another branch"
    STASH = "git stash"
    CLEAN = "git clean"
    WORKTREE = "add and remove a worktree"
    MOVE = "move the checkout"
    EDIT = "save in an editor during a command"
    SWEEP = "delete the runtime folder"
    SQUAT = "put a stranger on a port"


_LASTING = (Harm.KILL, Harm.FREEZE, Harm.REWRITE, Harm.CLEAN, Harm.WORKTREE, Harm.MOVE, Harm.SWEEP)


@dataclass(frozen=True)
class Fault:
    at: float  # seconds into its round
    harm: Harm
    side: Side
    role: Role | None
    seconds: float  # until the campaign undoes it, if it does
    pick: int  # settles which file or service, and how

    @property
    def kind(self) -> str:
        if self.role:
            return f"{self.harm}: {self.side} {self.role}"
        return f"{self.harm}: {self.side}" if self.harm is Harm.FILL else self.harm

    def __str__(self) -> str:
        return self.kind if self.harm in _LASTING else f"{self.kind}, for {self.seconds:.1f} s"


@dataclass(frozen=True)
class Command:
    args: tuple[str, ...]
    stdin: str = ""
    at: float = 0

    def __str__(self) -> str:
        return f"runeya {' '.join(self.args)}"


_DAEMONS = [(Side.LOCAL, Role.CONTROLLER)] + [
    (side, role) for side in Side for role in (Role.AGENT, Role.KEEPER, Role.WORKER)
]
# A freeze for good takes seconds to be noticed, and so is drawn less often.
_WEIGHTS: dict[tuple[Harm, Side, Role | None], int] = {
    **{(Harm.KILL, *daemon): 5 for daemon in _DAEMONS},
    **{(Harm.PAUSE, *daemon): 3 for daemon in _DAEMONS},
    **{(Harm.FREEZE, *daemon): 1 for daemon in _DAEMONS},
    **{(harm, side, Role.SERVICE): 2 for side in Side for harm in (Harm.KILL, Harm.FREEZE)},
    **{(Harm.FILL, side, None): 4 for side in Side},
    (Harm.CUT, Side.REMOTE, None): 6,
    (Harm.CORRUPT, Side.LOCAL, None): 10,
    (Harm.REWRITE, Side.LOCAL, None): 5,
    (Harm.SWITCH, Side.LOCAL, None): 8,
    **{(harm, Side.LOCAL, None): 4 for harm in (Harm.STASH, Harm.EDIT, Harm.SWEEP, Harm.SQUAT)},
    **{(harm, Side.LOCAL, None): 2 for harm in (Harm.CLEAN, Harm.WORKTREE, Harm.MOVE)},
}
_COMMANDS = {
    "up -d --timeout 20": 6,
    "start {service} --timeout 20": 3,
    "restart {service} --timeout 20": 5,
    "stop {service}": 4,
    "stop --kill {service}": 1,
    "down": 1,
    "status": 5,
    "logs -n 20": 2,
    "events -n 20": 1,
    "why {service}": 1,
    "env use {environment}": 2,
    "env set NUMBER={number}": 1,
    "service set {service} env.NUMBER={number}": 2,
    "secret set {service} OWN_SECRET": 2,
}


def rounds(seed: int) -> Iterator[list[Fault | Command]]:
    """Without end. Each round's steps are in the order of their times."""
    dice = Random(seed)
    while True:
        faults = [_fault(dice) for _ in range(_FAULTS_PER_ROUND)]
        commands = [_command(dice) for _ in range(_COMMANDS_PER_ROUND)]
        yield sorted([*faults, *commands], key=lambda step: step.at)


def _fault(dice: Random) -> Fault:
    [(harm, side, role)] = dice.choices(list(_WEIGHTS), list(_WEIGHTS.values()))
    seconds = dice.uniform(0.1, _LONGEST_SECONDS)
    if harm is Harm.CUT and dice.random() < 0.25:
        seconds = _LONG_CUT_SECONDS
    return Fault(dice.uniform(0, _ROUND_SECONDS), harm, side, role, seconds, dice.getrandbits(30))


def _command(dice: Random) -> Command:
    [template] = dice.choices(list(_COMMANDS), list(_COMMANDS.values()))
    number = dice.getrandbits(30)
    text = template.format(
        service=dice.choice(SERVICES), environment=dice.choice(ENVIRONMENTS), number=number
    )
    stdin = f"{SECRET_PREFIX}{number}" if text.startswith("secret") else ""
    return Command(tuple(text.split()), stdin, dice.uniform(0, _ROUND_SECONDS))
