"""Jobs on a real Nomad with two clients, each inside a network namespace with no way out."""

import json
import subprocess
import sys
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

bind_addr            = "0.0.0.0"

advertise {
  http = "ADDRESS"
  rpc  = "ADDRESS"
  serf = "ADDRESS"
}

server {
  num_schedulers  = 1
  heartbeat_grace = "10m"
}

plugin "raw_exec" {
  config {
    enabled = true
  }
}

client {
  enabled           = true
  network_interface = "wire"
  cpu_total_compute = 100000
  memory_total_mb   = 100000

  server_join {
    retry_join     = ["10.77.0.1"]
    retry_interval = "200ms"
  }

  template {
    wait {
      min = "50ms"
      max = "200ms"
    }
  }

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

    def start(self, host, name, *options):
        """With pids and mounts of its own too, so that all that it made ends with it."""
        config = self.folder / f"{name}.hcl"
        config.write_text(CONFIGURATION.replace("ADDRESS", host.address))
        apart = (require("unshare"), "--pid", "--mount-proc", "--kill-child")
        agent = (self.program, "agent", "-node", name, "-config", config, *options)
        with (self.folder / f"{name}.log").open("w") as log:
            return host.spawn(*apart, *agent, env=self.env, stdout=log, stderr=log)

    def run(self, *args, **options):
        return self.host.run(self.program, *args, env=self.env, **options).stdout

    def fetch(self, url, body=None):
        def ask():
            with suppress(OSError), DIRECT.open(url, body, timeout=60) as answer:
                return answer.read().decode()

        return self.host.call(ask)

    def get(self, path, posted=None):
        body = json.dumps(posted).encode() if posted else None
        return json.loads(self.fetch(f"http://127.0.0.1:4646/v1/{path}", body) or "null")

    def submit(self, repository, name, *, there=()):
        """Run its jobs, with the groups in `there` on the second node and the rest on the first."""
        exporter = repository.exporter("nomad", name=name)
        files = exporter.save(self.folder, secrets=False, force=False)
        if exporter.secrets:
            put = exporter.steps(files)[0].partition("| nomad ")[2].split()
            said = self.run(*put, input=exporter.secret_files()[f"{name}.nv.json"])
            assert said.startswith("Created variable") and said.count("\n") == 1
        for file in files:
            job = json.loads(self.run("job", "run", "-output", file))
            for group in job["Job"]["TaskGroups"]:
                node = "there" if group["Name"] in there else "here"
                pin = {"LTarget": "${node.unique.name}", "Operand": "=", "RTarget": node}
                group["Constraints"] = [pin]
            assert self.get("jobs", job)["JobModifyIndex"]
        return files[0]

    def allocations(self, job):
        return self.get(f"job/{job}/allocations") or []

    def story(self):
        states = [each["TaskStates"] or {} for each in self.get("allocations") or []]
        events = [(n, e["DisplayMessage"]) for s in states for n in s for e in s[n]["Events"]]
        logs = [*self.folder.glob("*.log"), *self.folder.rglob("*.stderr.0")]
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
    agents = [made.start(hosts.here, "here", "-dev")]
    try:

        def ready():
            assert not any(agent.poll() for agent in agents), made.story()
            return [node["Status"] for node in made.get("nodes") or []] == ["ready"] * len(agents)

        made.until(ready)  # a client that finds no leader waits 15 s to try again
        agents.append(made.start(hosts.there, "there", "-data-dir", private_home / "there"))
        made.until(ready)
        made.until(lambda: made.get("operator/keyring/keys"))  # variables need one
        yield made
    finally:
        for agent in agents:
            agent.kill()
            agent.wait()
        inside = [require("ip", "/usr/sbin", "/sbin"), "netns", "pids"]
        names = (hosts.here.name, hosts.there.name)
        until(lambda: not any(subprocess.check_output([*inside, name]) for name in names))
    assert traces() == before


@pytest.mark.timeout(600)
def test_stacks_run_on_nomad_and_find_each_other_across_two_nodes(in_memory, nomad, tmp_path):
    assert list(nomad.get("nodes")[0]["Drivers"]) == ["raw_exec"]
    example = Exportable(in_memory / "the shop")
    example.root.mkdir()
    install_example(example.store)
    awkward = AwkwardStack(tmp_path / "awkward", seed=1, stay=True)
    spread = Exportable(tmp_path / "spread").services(*SPREAD)
    nomad.submit(spread, "spread", there=("db", "report"))
    assert nomad.get("job/spread-report/periodic/force", {"Namespace": "default"})["EvalID"]
    job = nomad.submit(example, "shop")
    nomad.submit(awkward.repository, "awkward")

    # These need nothing to run, so they are checked while the jobs start.
    everything = Exportable(tmp_path / "everything").services(*EVERYTHING)
    (file,) = everything.exporter("nomad").save(tmp_path, secrets=False, force=False)
    assert "validation successful" in nomad.run("job", "validate", file)
    assert nomad.run("fmt", "-", input=file.read_text()).strip() == file.read_text().strip()
    assert_says_everything(json.loads(nomad.run("job", "run", "-output", file))["Job"])

    texts = awkward_texts(seed=2, count=1000)
    meta = "\n".join(f"k{number} = {quote(text)}" for number, text in enumerate(texts))
    read = nomad.run("job", "run", "-output", "-", input=f'job "x" {{\nmeta {{\n{meta}\n}}\n}}')
    assert json.loads(read)["Job"]["Meta"] == {f"k{n}": text for n, text in enumerate(texts)}

    # Only the worker ships orders, which takes the API's secret and the migration's table.
    (api,) = nomad.until(lambda: nomad.get("service/shop-api"))
    health = f"http://127.0.0.1:{api['Port']}/health"
    nomad.until(lambda: json.loads(nomad.fetch(health) or "{}").get("shipped"))
    states = nomad.get(f"allocation/{api['AllocID']}")["TaskStates"]
    assert (states["migrate"]["State"], states["migrate"]["Failed"]) == ("dead", False)
    assert states["migrate"]["Restarts"] == 0
    token = example.env("api")["API_TOKEN"]
    assert token not in job.read_text() + json.dumps(nomad.get("job/shop"))

    def has_failed():
        return any(each["ClientStatus"] == "failed" for each in nomad.allocations("awkward"))

    nomad.until(lambda: all(map(Path.exists, awkward.expected)) or has_failed())
    assert not has_failed(), nomad.story()
    awkward.assert_arrived()

    # The replicas get this far only if the seed has run and they can fetch from the other node.
    nomad.until(lambda: len(list(spread.root.glob("[12]-*"))) == 2)
    made = sorted(path.name.split("-") for path in spread.root.glob("[12]-*"))
    assert [number for number, port, variable in made if port == variable] == ["1", "2"]
    assert made[0][1] != made[1][1]
    (db,) = nomad.get("service/spread-db")
    assert db["Address"] == "10.77.0.2"
    assert (spread.root / "seeded").read_text() == "10.77.0.2\n"
    checks = f"client/allocation/{db['AllocID']}/checks"
    nomad.until(lambda: [c["Status"] for c in (nomad.get(checks) or {}).values()] == ["success"])
    assert nomad.get("job/spread-report")["Periodic"]["Specs"] == ["30 0 3 1 1 * *"]
    nomad.until((spread.root / "report").exists)
    assert (spread.root / "report").read_text().startswith("http://10.77.0.1:")
    groups = [group["Name"] for group in nomad.get("job/spread")["TaskGroups"]]
    assert groups == ["db", "seed", "web"]
    action = ("action", "-job=spread", "-group=web", "-task=web", "-i=false", "-t=false", "where")
    assert nomad.run(*action).splitlines() == [str(spread.root), "${HOME}"]


SERVE = f"exec {sys.executable} -S -m http.server $PORT"
FETCH = "curl -fs --noproxy '*'"
SPREAD = (
    {"name": "db", "ports": ["auto"], "shell": True, "command": SERVE}
    | {"healthCheck": {"path": "/", "interval": 1000}},
    {"name": "seed", "kind": "task", "dependsOn": "db", "shell": True}
    | {"env": {"DB_HOST": "{{services.db.host}}", "DB_PORT": "{{services.db.port}}"}}
    | {"command": f"{FETCH} $DB_HOST:$DB_PORT && echo $DB_HOST >> seeded"},
    {"name": "web", "replicas": 2, "ports": ["auto"], "dependsOn": "seed", "shell": True}
    | {"env": {"DB": "http://localhost:{{services.db.port}}"}, "restartStrategy": "none"}
    | {"command": FETCH + " $DB/seeded && touch $RUNEYA_REPLICA-{{port}}-$PORT && " + SERVE}
    | {"shortcuts": [{"label": "Where?", "command": "pwd; echo '${HOME}'"}]},
    {"name": "report", "schedule": "30 0 3 1 1 *", "dependsOn": "web", "shell": True}
    | {"env": {"WEB": "{{services.web.url}}"}}
    | {"command": f"{FETCH} --retry 9 --retry-all-errors $WEB && echo $WEB > new && mv new report"},
)
EVERYTHING = (
    {"name": "db", "command": "db", "ports": [5432, {"name": "Admin UI", "port": "auto"}]}
    | {"stopSignal": "INT", "stopTimeoutMs": 2500, "restartStrategy": "always"},
    {"name": "seed", "kind": "task", "command": "./seed", "dependsOn": "db"},
    {"name": "api", "command": "api --db localhost:5432", "ports": [3000], "replicas": 2}
    | {"dependsOn": "seed", "maxRestarts": 50, "restartBackoffMs": 5000}
    | {"healthCheck": {"path": "/up?a=1", "method": "HEAD", "restart": True, "interval": 10}},
    {"name": "smoke", "kind": "task", "command": "smoke", "dependsOn": "api"},
    {"name": "cache", "image": "redis:7", "ports": [{"port": "auto", "target": 6379}]}
    | {"command": "redis-server --replicaof {{services.db.host}} {{services.db.port}}"}
    | {"volumes": ["data:/data", "./conf:/conf:ro"], "dependsOn": "db"},
)


def assert_says_everything(job):
    groups = {group["Name"]: group for group in job["TaskGroups"]}
    assert set(groups) == {"db", "seed", "api-1", "api-2", "smoke", "cache"}
    tasks = {task["Name"]: task for group in groups.values() for task in group["Tasks"]}
    networks = [network for group in groups.values() for network in group["Networks"] or []]
    fixed = {p["Label"]: p["Value"] for each in networks for p in each["ReservedPorts"] or []}
    assert fixed == {"db": 5432, "api_1": 3000, "api_2": 3001}
    chosen = {p["Label"]: p["To"] for each in networks for p in each["DynamicPorts"] or []}
    assert chosen == {"db_admin_ui": 0, "cache": 6379}
    assert {name for name, task in tasks.items() if task["Lifecycle"]} == {"seed", "smoke", "wait"}
    assert (tasks["cache"]["Driver"], tasks["cache"]["Config"]["image"]) == ("docker", "redis:7")
    assert (
        '"${RUNEYA_HOST_db}":"${RUNEYA_PORT_db}"' in tasks["api-1"]["Templates"][-1]["EmbeddedTmpl"]
    )
    db, api = tasks["db"], tasks["api-2"]
    assert (db["KillSignal"], db["KillTimeout"]) == ("SIGINT", 2500 * 10**6)
    assert (db["RestartPolicy"]["Mode"], api["RestartPolicy"]["Attempts"]) == ("delay", 50)
    (check,) = groups["api-2"]["Services"][0]["Checks"]
    assert (check["Path"], check["Method"], check["CheckRestart"]["Limit"]) == (
        "/up?a=1",
        "HEAD",
        3,
    )
