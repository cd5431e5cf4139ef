"""Units as the real systemd reads them. It runs none here: the test starts what it parsed."""

import codecs
import os
import random
import re
import subprocess
from datetime import UTC, datetime

import pytest
from cronsim import CronSim

from runeya.controller.convert.exporters.systemd import calendar_events
from runeya.controller.state.edits.example import install_example
from runeya.core.cron import Cron
from support.exporting import AwkwardStack, Exportable
from support.programs import require


def analyze(*args, **env):
    env = {"PATH": os.defpath, "TZ": "UTC", "LC_ALL": "C.UTF-8", **env}
    done = subprocess.run([require("systemd-analyze"), *args], env=env, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode(), done.stderr.decode()


def verified(repository, folder):
    """Each unit's settings, as systemd dumps them."""
    units = repository.exporter("systemd", name="x").save(folder, secrets=False, force=False)
    assert analyze("verify", "--man=no", *units) == ("", "")
    dump = analyze("verify", "--man=no", *units, SYSTEMD_LOG_LEVEL="debug")[0]
    return dict(re.findall(r"-> Unit (\S+):\n(.*?)(?=\t-> Unit |\Z)", dump, re.DOTALL))


def test_systemd_accepts_the_example_in_its_order(tmp_path):
    install_example((example := Exportable(tmp_path)).store)
    units = verified(example, tmp_path / "units")
    for said in ("Requires: x-migrate.service", "After: x-migrate.service", "PartOf: x.target"):
        assert said in units["x-api.service"]
    assert "Type: oneshot" in units["x-migrate.service"]
    assert units["x.target"].count("Wants: x-") == 4


def test_systemd_reads_policies_replicas_and_schedules(tmp_path):
    stack = Exportable(tmp_path).services(
        {"name": "db", "command": "./db", "daemon": True, "stopCommand": "db stop | cat"}
        | {"stopSignal": "INT", "stopScope": "leader", "stopTimeoutMs": 2500, "cwd": "~/d b"}
        | {"restartStrategy": "always", "healthCheck": {"command": "db ping"}},
        {"name": "seed", "command": "seed", "kind": "task", "once": True, "dependsOn": "db"}
        | {"restartStrategy": "always"},
        {"name": "api", "command": "A=1 api", "ports": [3000], "replicas": 2},
        {"name": "by hand", "command": "tool", "autostart": False},
        {"name": "report", "command": "report", "schedule": "0 9 1 * mon"},
    )
    units = verified(stack, tmp_path / "units")
    for said in ("Type: forking", "KillSignal: SIGINT", "KillMode: mixed", "Restart: always"):
        assert said in units["x-db.service"]
    assert "TimeoutStartSec: infinity" in units["x-db.service"]
    assert "TimeoutStopSec: 2" in units["x-db.service"]
    assert "ExecStop:" in units["x-db.service"] and "db ping" in units["x-db.service"]
    assert "ConditionPathExists: !/var/lib/x/seed.done" in units["x-seed.service"]
    assert "Environment: PORT=3001" in units["x-api-2.service"]
    assert units["x-report.timer"].count("OnCalendar:") == 2
    wanted = set(re.findall(r"Wants: x-(\S+)", units["x.target"]))
    assert wanted == {
        "db.service",
        "seed.service",
        "api-1.service",
        "api-2.service",
        "report.timer",
    }


@pytest.mark.parametrize("seed", range(2))
def test_awkward_texts_arrive_as_they_were_written(tmp_path, seed):
    awkward = AwkwardStack(tmp_path / "stack", seed)
    units = verified(awkward.repository, tmp_path / "units")
    exporter = awkward.repository.exporter("systemd", name="x")
    (secrets,) = exporter.save(tmp_path / "secrets", secrets=True, force=False)
    assert secrets.stat().st_mode & 0o777 == 0o600

    for dump in (dump for name, dump in units.items() if name.endswith(".service")):
        settings = re.findall(r"\t\tEnvironment: (\w+)=(.*?)\n(?=\t\t[A-Z]\w+: )", dump, re.DOTALL)
        line = re.search("Command Line: (.*)", dump)[1]
        words = [unquoted(word) for word in re.findall(r'"(?:[^"\\]|\\.)*"|[^ ]+', line)]
        assert not any("$" in word.replace("$$", "") for word in words)
        # Inside double quotes, an environment file has the rules of a shell.
        load = f'set -a; . "{secrets}"; ' if "EnvironmentFile:" in dump else ""
        subprocess.run(
            ["/bin/sh", "-c", f'{load}exec "$@"', "sh", *(w.replace("$$", "$") for w in words)],
            env=dict(settings),
            cwd=re.search("WorkingDirectory: (.*)", dump)[1],
            check=True,
        )
    awkward.assert_arrived()


def unquoted(word):
    if not word.startswith('"'):
        return word
    return codecs.escape_decode(re.sub(r"\\([$`])|(\\.)", r"\1\2", word[1:-1]).encode())[0].decode()


def test_a_timer_fires_when_the_cron_expression_would():
    chance, start = random.Random(1), datetime(2031, 1, 30, tzinfo=UTC)
    choices = (
        ("*", "0", "*/20", "5,50"),
        ("*", "3", "22-2", "*/7"),
        ("*", "*", "1", "*/10", "13-15", "31"),
        ("*", "*", "jan", "nov-mar"),
        ("*", "*", "mon-fri", "7", "fri-sun", "*/2"),
    )
    for expression in ["@weekly", *(" ".join(map(chance.choice, choices)) for _ in range(30))]:
        base = f"--base-time=@{start.timestamp():.0f}"
        said = analyze("calendar", "--iterations=12", base, *calendar_events(expression))[0]
        fired = sorted(set(re.findall(r"(?:elapse|#\d+): \w+ (\S+ \S+) UTC", said)))[:12]
        due = CronSim(Cron(expression).five_fields, start)
        assert fired == [f"{next(due):%Y-%m-%d %H:%M:%S}" for _ in range(12)], expression


@pytest.mark.parametrize("schedule", ["0 0 L * *", "0 0 * * 5#2", "0 0 31 2 *"])
def test_a_schedule_that_no_timer_can_keep_is_reported(tmp_path, schedule):
    stack = Exportable(tmp_path).services({"name": "a", "command": "a", "schedule": schedule})
    assert "no timer" in stack.losses("systemd")["a", "schedule"]
    assert ".timer" not in stack.text("systemd")
