"""Jobs on a real Nomad, which only ever runs inside a network namespace with no way out."""

import json
import subprocess
import tempfile
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest

from runeya.controller.convert.exporters.hcl import quote
from runeya.controller.state.edits.example import install_example
from support.exporting import AwkwardStack, Exportable, awkward_texts
from support.hosts import hosts  # noqa: F401
from support.programs import require, require_installed
from support.waiting import until

CONFIGURATION = """
disable_update_check = true
log_level            = "warn"

server {
  num_schedulers  = 1
  heartbeat_grace = "10m"
}

client {
  cpu_total_compute = 100000
  memory_total_mb   = 100000

  options = {
    "driver.allowlist"     = "raw_exec"
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
  }
}

consul {
  auto_advertise   = false
  server_auto_join = false
  client_auto_join = false
}

vault {
  enabled = false
}
"""
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Nomad:
    def __init__(self, host, folder):
        self.host, self.folder, self.program = host, folder, require_installed("nomad")
        self.env = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "CHECKPOINT_DISABLE": "1"}
        self.env |= {"HOME": str(folder), "TMPDIR": str(folder)}

    def start(self):
        """With pids and mounts of its own too, so that all that it made ends with it."""
        (self.folder / "agent.hcl").write_text(CONFIGURATION)
        apart = (require("unshare"), "--pid", "--mount-proc", "--kill-child")
        agent = (self.program, "agent", "-dev", "-config", self.folder / "agent.hcl")
        with (self.folder / "agent.log").open("w") as log:
            return self.host.spawn(*apart, *agent, env=self.env, stdout=log, stderr=log)

    def run(self, *args, **options):
        return self.host.run(self.program, *args, env=self.env, **options).stdout

    def fetch(self, url):
        def ask():
            with suppress(OSError), DIRECT.open(url, timeout=60) as answer:
                return answer.read().decode()

        return self.host.call(ask)

    def get(self, path):
        return json.loads(self.fetch(f"http://127.0.0.1:4646/v1/{path}") or "null")

    def submit(self, repository, name):
        exporter = repository.exporter("nomad", name=name)
        (job,) = exporter.save(self.folder, secrets=False, force=False)
        if exporter.secrets:
            put = exporter.steps([job])[0].partition("| nomad ")[2].split()
            said = self.run(*put, input=exporter.secret_files()[f"{name}.nv.json"])
            assert said.startswith("Created variable") and said.count("\n") == 1
        self.run("job", "run", "-detach", job)
        return job

    def allocations(self, job):
        return self.get(f"job/{job}/allocations") or []

    def story(self):
        states = [each["TaskStates"] or {} for each in self.get("allocations") or []]
        events = [(n, e["DisplayMessage"]) for s in states for n in s for e in s[n]["Events"]]
        logs = [self.folder / "agent.log", *self.folder.rglob("*.stderr.0")]
        return "\n".join([*map(str, events), *(log.read_text()[-2000:] for log in logs)])

    def until(self, condition):
        return until(condition, timeout=200, what=self.story)


def traces():
    cgroups = [*Path("/sys/fs/cgroup").glob("nomad*"), *Path("/sys/fs/cgroup").glob("*/nomad*")]
    return cgroups, [line for line in Path("/proc/mounts").read_text().split() if "Nomad" in line]


@pytest.fixture
def in_memory():
    """The example gives its database 5 s for a write, which a busy disk can exceed."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


@pytest.fixture
def nomad(hosts, private_home):  # noqa: F811
    require("curl")
    made, before = Nomad(hosts.here, private_home), traces()
    agent = made.start()
    try:
        made.until(lambda: agent.poll() or [n for n in made.get("nodes") or [] if n["Drivers"]])
        assert agent.poll() is None, made.story()
        made.until(lambda: made.get("operator/keyring/keys"))  # variables need one
        yield made
    finally:
        agent.kill()
        agent.wait()
        inside = [require("ip", "/usr/sbin", "/sbin"), "netns", "pids", hosts.here.name]
        until(lambda: not subprocess.check_output(inside))
    assert traces() == before


@pytest.mark.timeout(600)
def test_the_example_and_every_awkward_text_run_on_nomad(in_memory, nomad, tmp_path):
    assert list(nomad.get("nodes")[0]["Drivers"]) == ["raw_exec"]
    example = Exportable(in_memory / "the shop")
    example.root.mkdir()
    install_example(example.store)
    awkward = AwkwardStack(tmp_path / "awkward", seed=1, stay=True)
    scaled = Exportable(tmp_path / "scaled").services(
        {"name": "web", "replicas": 2, "ports": ["auto"], "shell": True}
        | {"command": "touch $RUNEYA_REPLICA-{{port}}-$PORT; exec sleep 600"}
        | {"shortcuts": [{"label": "Where?", "command": "pwd; echo '${HOME}'"}]}
    )
    job = nomad.submit(example, "shop")
    nomad.submit(awkward.repository, "awkward")
    nomad.submit(scaled, "scaled")

    # Only the worker ships orders, which takes the API's secret and the migration's table.
    (api,) = nomad.until(lambda: nomad.get("service/shop-api"))
    health = f"http://127.0.0.1:{api['Port']}/health"
    nomad.until(lambda: json.loads(nomad.fetch(health) or "{}").get("shipped"))
    states = nomad.until(
        lambda: (
            (found := nomad.get(f"allocation/{api['AllocID']}")["TaskStates"])
            and found["worker"]["State"] == "running"
            and found
        )
    )
    assert (states["migrate"]["State"], states["migrate"]["Failed"]) == ("dead", False)
    assert states["migrate"]["Restarts"] == 0
    checks = f"client/allocation/{api['AllocID']}/checks"
    nomad.until(
        lambda: [c["Status"] for c in (nomad.get(checks) or {}).values()] == ["success"] * 2
    )
    token = example.env("api")["API_TOKEN"]
    assert token not in job.read_text() + json.dumps(nomad.get("job/shop"))

    def has_failed():
        return any(each["ClientStatus"] == "failed" for each in nomad.allocations("awkward"))

    nomad.until(lambda: all(map(Path.exists, awkward.expected)) or has_failed())
    assert not has_failed(), nomad.story()
    awkward.assert_arrived()

    nomad.until(lambda: len(list(scaled.root.glob("[12]-*"))) == 2)
    made = sorted(path.name.split("-") for path in scaled.root.glob("[12]-*"))
    assert [number for number, port, variable in made if port == variable] == ["1", "2"]
    assert made[0][1] != made[1][1]
    nomad.until(
        lambda: {each["ClientStatus"] for each in nomad.allocations("scaled")} == {"running"}
    )
    action = ("action", "-job=scaled", "-group=web", "-task=web", "-i=false", "-t=false", "where")
    assert nomad.run(*action).splitlines() == [str(scaled.root), "${HOME}"]

    everything = Exportable(tmp_path / "everything").services(*EVERYTHING)
    (job,) = everything.exporter("nomad").save(tmp_path, secrets=False, force=False)
    assert "validation successful" in nomad.run("job", "validate", job)
    assert nomad.run("fmt", "-", input=job.read_text()).strip() == job.read_text().strip()
    assert_says_everything(json.loads(nomad.run("job", "run", "-output", job))["Job"])

    texts = awkward_texts(seed=2, count=1000)
    meta = "\n".join(f"k{number} = {quote(text)}" for number, text in enumerate(texts))
    read = nomad.run("job", "run", "-output", "-", input=f'job "x" {{\nmeta {{\n{meta}\n}}\n}}')
    assert json.loads(read)["Job"]["Meta"] == {f"k{n}": text for n, text in enumerate(texts)}


EVERYTHING = (
    {"name": "db", "command": "db", "ports": [5432, {"name": "Admin UI", "port": "auto"}]}
    | {"stopSignal": "INT", "stopTimeoutMs": 2500, "restartStrategy": "always"},
    {"name": "seed", "kind": "task", "command": "./seed", "dependsOn": "db"},
    {"name": "api", "command": "api --db {{services.db.port}}", "ports": [3000], "replicas": 2}
    | {"dependsOn": "seed", "maxRestarts": 50, "restartBackoffMs": 5000}
    | {"healthCheck": {"path": "/up?a=1", "method": "HEAD", "restart": True, "interval": 10}},
    {"name": "smoke", "kind": "task", "command": "smoke", "dependsOn": "api"},
)


def assert_says_everything(job):
    (group,) = job["TaskGroups"]
    tasks, (network,) = {task["Name"]: task for task in group["Tasks"]}, group["Networks"]
    fixed = {port["Label"]: port["Value"] for port in network["ReservedPorts"]}
    assert fixed == {"db": 5432, "api_1": 3000, "api_2": 3001}
    assert [port["Label"] for port in network["DynamicPorts"]] == ["db_admin_ui"]
    assert {
        name: task["Lifecycle"] and task["Lifecycle"]["Hook"] for name, task in tasks.items()
    } == {"db": "prestart", "seed": "prestart", "api-1": None, "api-2": None, "smoke": "poststart"}
    db, api = tasks["db"], tasks["api-2"]
    assert (db["KillSignal"], db["KillTimeout"]) == ("SIGINT", 2500 * 10**6)
    assert (db["RestartPolicy"]["Mode"], api["RestartPolicy"]["Attempts"]) == ("delay", 50)
    (check,) = api["Services"][0]["Checks"]
    assert (check["Path"], check["Method"], check["CheckRestart"]["Limit"]) == (
        "/up?a=1",
        "HEAD",
        3,
    )
