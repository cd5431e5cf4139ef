"""These run on a stand-in engine, and under `make test-containers` on a real one."""

import json
import re
import subprocess

import pytest

from support.engine import IS_REAL, listen_on, running_engine
from support.hosts import new_agent  # noqa: F401
from support.programs import free_port
from support.waiting import until

ROUNDS = 10 if IS_REAL else 1
# Two lines a step, one on each stream. It says how far it came when it is stopped.
COUNT = (
    "trap 'stop=1' TERM; i=0; while :; do i=$((i+1)); echo out $i; echo err $i >&2; sleep 0.02; "
    '[ -z "$stop" ] || { echo last $i; exit 0; }; done'
)
pytestmark = pytest.mark.timeout(900 if IS_REAL else 180)


@pytest.fixture
def engine(private_home):
    with running_engine(private_home) as engine:
        yield engine
        assert engine.remains() == []


@pytest.fixture
def stack(engine, new_checkout):
    checkout = new_checkout()
    checkout.env |= engine.env
    return checkout


def container(name, script, **fields):
    return {"name": name, "image": "tiny:1", "command": ["sh", "-c", script], **fields}


def composed(script, **fields):
    return {"image": "tiny:1", "init": True, "command": ["sh", "-c", script], **fields}


def run(stack, *words):
    subprocess.run(words, cwd=stack.root, env=stack.env, check=True, capture_output=True)


def add_worktree(stack):
    run(stack, "git", "init")
    run(stack, "git", "add", "-A")
    run(stack, "git", "-c", "user.name=a", "-c", "user.email=a@localhost", "commit", "-m", "a")
    run(stack, "git", "worktree", "add", "../side")
    return stack.root.parent / "side"


def begin_up(stack):
    stack.spawn("up", "-d")
    until(lambda: (holder := stack.runtime.controller.holder()) and holder.url)


def five_services(stack):
    port, inside = free_port(), free_port()
    done = {"seed": {"condition": "service_completed_successfully"}}
    services = {
        "db": composed(f"exec {listen_on(inside)}", restart="always"),
        "cache": composed("echo cached; exec sleep 600"),
        "queue": composed("exec sleep 600"),
        "seed": composed("echo seeded", depends_on=["db"]),
        "web": composed("exec sleep 600", depends_on=done),
    }
    services["db"]["ports"] = [{"published": str(port), "target": inside}]
    (stack.root / "compose.yaml").write_text(json.dumps({"services": services}, indent=1))
    stack.run("import")
    return port


def test_image_services_go_up_and_down_and_leave_nothing(stack, engine):
    inside = free_port()
    ports = [{"port": "auto", "target": inside}]
    stack.services(
        container("db", f"echo $PORT $TOKEN; exec {listen_on(inside)}", ports=ports),
        container("seed", "printf %020000d 7; echo", kind="task", dependsOn=["db"]),
        container("web", "exec sleep 600", dependsOn=["seed"], readyAfterMs=0),
        container("job", "exit 3", kind="task", autostart=False),
    )
    stack.run("secret", "set", "db", "TOKEN", stdin="hunter2hunter2")
    for number in range(ROUNDS):
        stack.up()
        (bound,) = filter(None, (c["HostConfig"]["PortBindings"] for c in engine.containers()))
        (port,) = stack.row("db")["ports"]
        assert bound == {f"{inside}/tcp": [{"HostIp": "127.0.0.1", "HostPort": str(port)}]}
        stack.run("start", "job", code=1)
        assert stack.row("job")["exitCode"] == 3
        stack.run("down", *["--kill"] * (number % 2))
        assert engine.remains() == []
    lines = stack.output().splitlines()
    assert lines.count(f"{inside} ********") == lines.count(f"{7:020000}") == ROUNDS


def test_a_compose_file_goes_up_and_down_and_adopts_what_runs(stack, engine):
    five_services(stack)
    for number in range(ROUNDS):
        if number % 3 == 0:
            run(stack, "docker", "compose", "up", "--detach", "--no-deps", "db")
        before = {each["Id"] for each in engine.containers()}
        stack.up()
        running = {each["Id"] for each in engine.containers() if each["State"]["Running"]}
        assert len(running) == 4
        assert before <= running
        stack.run("down", *["--kill"] * (number % 2))
        assert engine.remains() == []
    assert sorted(stack.output().split()) == ["cached"] * ROUNDS + ["seeded"] * ROUNDS


def test_a_kill_in_the_middle_of_a_start_leaves_no_container(stack, engine):
    five_services(stack)
    for _ in range(ROUNDS):
        starting = stack.spawn("up", "-d")
        until(engine.remains)
        stack.run("down", "--kill")
        starting.wait(120)
        assert engine.remains() == []


def test_a_published_port_is_not_healthy_until_the_container_listens(stack):
    inside = free_port()
    ports = [{"port": "auto", "target": inside}]
    stack.services(
        container("default", "exec sleep 600", ports=ports),
        container("tcp", "exec sleep 600", ports=ports, healthCheck="tcp"),
    )
    begin_up(stack)
    for name in ("default", "tcp"):
        row = stack.until_row(name, lambda row: "nothing in its container listens" in row["reason"])
        assert not row["ready"]


def test_no_line_is_lost_or_doubled_whichever_daemon_is_killed(stack, engine):
    def count():
        return len(re.findall("^out ", stack.output(), re.MULTILINE))

    stack.services(container("counter", COUNT, readyAfterMs=0))
    stack.up()
    first = [each["Id"] for each in engine.containers()]
    for daemon in ("controller", "agent", "keeper") * (3 if IS_REAL else 1):
        stack.kill(daemon)
        stack.up()
        enough = count() + (60 if IS_REAL else 5)
        until(lambda: count() > enough)  # noqa: B023
        assert [each["Id"] for each in engine.containers()] == first
        until(lambda: stack.runtime.keeper.holder())
    stack.kill("controller", "agent", "keeper")
    stack.run("down")
    assert engine.remains() == []
    text = stack.output()
    (last,) = re.findall(r"^last (\d+)$", text, re.MULTILINE)
    for stream in ("out", "err"):
        numbers = re.findall(rf"^{stream} (\d+)$", text, re.MULTILINE)
        assert list(map(int, numbers)) == list(range(1, int(last) + 1))


def test_a_remote_agent_runs_it_on_its_own_engine(checkout, engine, new_agent):  # noqa: F811
    checkout.env["DOCKER_HOST"] = f"unix://{checkout.root}/none.sock"
    agent = new_agent()
    agent.env |= engine.env
    agent.start().pair(checkout)
    ports = [{"port": "auto", "target": (inside := free_port())}]
    script = f"echo key $KEY; exec {listen_on(inside)}"
    checkout.services(container("db", script, ports=ports, agentId="far"))
    checkout.run("secret", "set", "db", "KEY", stdin="s3cret-of-the-database")
    checkout.up()
    (db,) = engine.containers()
    assert db["State"]["Running"]
    until(lambda: "key ********" in checkout.output())
    checkout.run("down")
    assert engine.remains() == []


def test_without_an_engine_the_fix_is_named_and_native_services_run(checkout, private_home):
    checkout.env["DOCKER_HOST"] = f"unix://{private_home}/none.sock"
    checkout.services(container("db", "true"), {"name": "web", "command": "sleep 600"})
    checkout.up(code=1)
    assert re.search("none.sock does not answer; start Docker", checkout.row("db")["reason"])
    checkout.until_row("web", status="running")


if IS_REAL:

    def test_volumes_outlive_the_stack_and_belong_to_the_checkout(stack, engine, new_checkout):
        other = new_checkout("other")
        script = "echo >>/data/n; echo >>/state/n; cat /data/n /state/n | wc -l"
        task = container("db", script, image="stateful:1", kind="task", volumes=["data:/data"])
        for checkout in (stack, other, stack):
            checkout.services(task)
            checkout.up()
            checkout.run("down")
        assert (stack.output().split(), other.output().split()) == (["2", "4"], ["2"])

    def test_a_worktree_gets_its_own_compose_volumes_and_the_main_checkout_the_users(stack):
        script = "echo >>/data/n; echo count $$(wc -l </data/n); exec sleep 600"
        db = composed(script, volumes=["data:/data"], container_name="mine", tty=True)
        project = {"services": {"db": db}, "volumes": {"data": {"name": "named"}}}
        (stack.root / "compose.yaml").write_text(json.dumps(project, indent=1))
        run(stack, "docker", "compose", "run", "--rm", "db", "sh", "-c", "echo >/data/n")
        stack.run("import")
        side = add_worktree(stack)
        try:
            stack.up()
            stack.up(cwd=side)
            assert stack.output().strip() == "count 2"
            assert stack.run("logs", "--plain", cwd=side).stdout.strip() == "count 1"
        finally:
            stack.run("down", cwd=side)

    def test_a_shared_container_and_its_volume_belong_to_the_repository(stack, engine):
        options = ["--image", "tiny:1", "--port", "auto:80", "--volume", "data:/data"]
        stack.run("init")
        stack.run("service", "add", "db", listen_on(80), *options, "shared=true")
        side = add_worktree(stack)
        try:
            stack.up(cwd=side)
            stack.up()
            (db,) = engine.containers()
            assert db["HostConfig"]["Binds"] == ["runeya-checkout_data:/data"]
        finally:
            stack.run("down", cwd=side)
        assert [each["Id"] for each in engine.containers()] == [db["Id"]]
        stack.run("down")
        until(lambda: not engine.remains())

    def test_compose_builds_and_its_health_check_decides(stack):
        (stack.root / "Dockerfile").write_text("FROM tiny:1\nRUN sleep 3\n")
        check = {"test": ["CMD", "test", "-e", "/app/well"], "interval": "200ms", "retries": 999}
        web = composed("exec sleep 600", image="built:1", build=".", volumes=[".:/app"])
        project = {"services": {"web": web | {"healthcheck": check}}}
        (stack.root / "compose.yaml").write_text(json.dumps(project, indent=1))
        stack.run("import")
        begin_up(stack)
        stack.until_row("web", status="waiting", reason="building built:1")
        stack.until_row("web", lambda row: "calls it starting" in row["reason"], ready=False)
        (stack.root / "well").touch()
        stack.until_row("web", ready=True)

    def test_a_flood_arrives_whole_and_a_deaf_container_is_killed(stack):
        script = "trap '' TERM; seq 300000; while :; do sleep 1; done"
        stack.services(container("flood", script, stopTimeoutMs=300))
        stack.up()
        until(lambda: "300000" in stack.run("logs", "-n", "3").stdout)
        stack.run("stop", "flood")
        assert stack.row("flood")["reason"].startswith("killed")
        assert stack.output().split() == list(map(str, range(1, 300001)))

else:

    def test_a_pull_is_the_reason_for_waiting_and_its_failure_is_explained(stack, private_home):
        (private_home / "hold-pulls").touch()
        stack.services(container("db", "true", image="absent:1"))
        begin_up(stack)
        stack.until_row("db", status="waiting", reason="pulling absent:1")
        (private_home / "hold-pulls").unlink()
        stack.until_row("db", lambda row: "can't pull absent:1" in row["reason"], status="failed")

    def test_down_does_not_claim_a_stop_that_the_engine_has_not_confirmed(stack, private_home):
        stack.services(container("db", "exec sleep 600", readyAfterMs=0))
        stack.up()
        (private_home / "engine.sock").rename(private_home / "away.sock")
        try:
            assert "containers may be left" in stack.run("down", code=1).stderr
        finally:
            (private_home / "away.sock").rename(private_home / "engine.sock")
        stack.run("down")
