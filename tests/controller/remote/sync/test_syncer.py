# ruff: noqa: F811
import os
import shutil

from support.hosts import new_agent, remote_agent  # noqa: F401
from support.waiting import until

SHOW = {"name": "show", "command": "cat page", "kind": "task", "agentId": "far", "sync": True}
IDLE = {"name": "idle", "command": "sleep 600", "agentId": "far", "sync": True, "readyAfterMs": 0}


def files_in(folder):
    return {
        os.path.relpath(f"{top}/{n}", folder) for top, _, names in os.walk(folder) for n in names
    }


def write(root, **files):
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)


def test_files_arrive_before_the_start_and_after_each_save_and_secrets_never(
    checkout, remote_agent
):
    root = checkout.root
    write(
        root, page="first", **{"conf/real": "API_TOKEN=hush-hush-hush", "conf/real~": "hush-hush"}
    )
    write(root, **{".git/HEAD": "", ".gitignore": "*.log\n", "debug.log": "", "later": "A=1"})
    (root / ".env").symlink_to("conf/real")
    copying = SHOW | {"command": "cp page seen"}
    checkout.services(
        copying, IDLE, {"name": "here", "command": "true", "kind": "task", "envFiles": [".env"]}
    )
    (checkout.data / ".gitignore").write_text("!*\n")
    checkout.up()
    copy = remote_agent.root_of(checkout)
    committed = ["services", "projects", "environments", "settings", "schema-version"]
    assert files_in(copy) == {"page", "seen", ".gitignore", "later"} | {
        f".runeya/{name}.json" for name in committed
    }
    assert (copy / "seen").read_text() == "first"

    write(root, **{"new/file": "saved"})
    until((copy / "new/file").exists)
    shutil.rmtree(root / "new")
    until(lambda: not (copy / "new").exists())
    checkout.services(copying, IDLE | {"envFiles": ["later"]})
    until(lambda: not (copy / "later").exists())

    shutil.rmtree(copy)
    write(root, page="second")
    checkout.run("start", "show")
    assert (copy / "seen").read_text() == "second" and (copy / ".gitignore").exists()


def test_a_sync_that_fails_says_why_and_recovers(checkout, remote_agent, tmp_path):
    checkout.services(IDLE)
    checkout.up()
    copy = remote_agent.root_of(checkout)
    (copy / "data").symlink_to(tmp_path)
    write(checkout.root, **{"data/file": ""})
    row = checkout.until_row("idle", lambda row: "sync failed" in row["reason"], status="running")
    assert "data is a symlink" in row["reason"] and not (tmp_path / "file").exists()
    (copy / "data").unlink()
    checkout.until_row("idle", lambda row: "sync" not in row["reason"])
    assert (copy / "data/file").exists()

    (copy / "data/file").unlink()
    (copy / "data/file").mkdir()
    assert "can't write data/file" in checkout.run("restart", "idle", code=1).stderr
    assert "Is a directory" in checkout.until_row("idle", status="failed")["reason"]
    assert {"sync_done", "sync_failed"} <= {event["type"] for event in checkout.events()}


def test_a_workdir_that_overlaps_the_root_harms_nothing(checkout, new_agent):
    agent, root = new_agent().start(), checkout.root
    write(root, page="text")
    before = (root / "page").stat().st_ino
    checkout.services(SHOW)
    agent.pair(checkout, workdir=str(root))
    checkout.up()
    assert (root / "page").stat().st_ino == before

    def move_workdir(to):
        path = checkout.data / "agents.json"
        checkout.state(path.name, path.read_text().replace(f'"{root}"', f'"{to}"'))

    paired = (checkout.data / "agents.json").read_text()
    move_workdir(root / "copy")
    checkout.up()
    checkout.up()
    assert (root / "copy/page").exists() and not (root / "copy/copy").exists()
    checkout.state("agents.json", paired)
    move_workdir(root.parent)
    assert "holds the root" in checkout.up(code=1).stderr and not (root.parent / "page").exists()


def test_a_save_fixes_a_failed_service_and_a_shortcut_gets_the_latest_files(checkout, remote_agent):
    peek = [{"label": "peek", "command": "cat page"}]
    script = {"command": "sh page", "watch": ["page"], "restartStrategy": "none", "shortcuts": peek}
    checkout.services(IDLE | script | {"readyAfterMs": 60_000})
    write(checkout.root, page="exit 1")
    checkout.up(code=1)
    write(checkout.root, page="exec sleep 600")
    checkout.until_row("idle", status="running")

    checkout.run("down")
    write(checkout.root, page="saved while down")
    assert checkout.run("shortcut", "idle", "peek").stdout.strip() == "saved while down"
    assert checkout.run("exec", "idle", "--", "pwd").stdout.strip() == str(checkout.root)


def test_a_new_workdir_is_made_before_anything_starts_and_serves_one_checkout(
    new_checkout, new_agent, tmp_path
):
    agent, first, second = new_agent().start(), new_checkout("first"), new_checkout("second")
    for each in (first, second):
        agent.pair(each, workdir=tmp_path / "new")
        each.services(IDLE | {"name": "neighbour", "sync": False}, IDLE)
        write(each.root, page=each.root.name)
    first.up()
    assert "Another checkout" in second.up(code=1).stderr
    assert (tmp_path / "new" / "page").read_text() == "first"

    first.run("down")
    second.up()
    assert (tmp_path / "new" / "page").read_text() == "second"
