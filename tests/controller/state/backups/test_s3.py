import json
import os
import shutil
import socket
import uuid

import pytest
from fixtures.backups import DAY, NOW, put
from fixtures.state_files import StateFiles, service

from runeya.controller.plan.plan import make_plan
from runeya.controller.state.backups.backup import back_up
from runeya.core import extras
from support.seaweed import BUCKET, KEY_ID, SECRET_KEY, isolate_from_aws, seaweed

CREDENTIALS = f"{KEY_ID}\r\n{SECRET_KEY}\r\n"


@pytest.fixture(autouse=True)
def no_aws(monkeypatch):
    isolate_from_aws(monkeypatch)


# One test, since the server is slow to start and each worker of a parallel run would have its own.
def test_backups_live_in_a_real_bucket(files, tmp_path, monkeypatch):
    (tmp_path / "server").mkdir()
    with seaweed(tmp_path / "server") as server:
        prefix = f"team a/{uuid.uuid4().hex}"
        url = f"s3://{BUCKET}/{prefix}"
        files.run("backup", "set", "--s3", f"{url}/", "--endpoint", server.endpoint)
        missed = each_fault_is_named_and_loses_nothing(files, url)
        newest = the_next_backup_brings_the_missed_ones(files, server, prefix, missed)
        only_our_old_archives_expire(files, server, prefix, newest)
        a_new_machine_restores_by_url(f"{url}/{newest}", server, tmp_path, monkeypatch)


def each_fault_is_named_and_loses_nothing(files, url):
    def fails(words):
        done = files.run("backup", "create")
        assert done.exit_code == 1 and words in done.stderr, done.stderr
        assert os.path.isfile(done.stdout.strip()) and "wrong-secret" not in done.stderr
        return os.path.basename(done.stdout.strip())

    missed = [fails("there are no credentials")]
    files.run("backup", "set", "--credentials", stdin=f"{KEY_ID}\nwrong-secret")
    missed.append(fails("the credentials are wrong"))
    files.run("backup", "set", "--credentials", "--s3", "s3://absent", stdin=CREDENTIALS)
    missed.append(fails("no such bucket"))
    listed = files.run("backup", "list")
    assert listed.exit_code == 1 and "no such bucket" in listed.stderr
    assert all(name in listed.stdout for name in missed)
    files.run("backup", "set", "--s3", url)
    return missed


def the_next_backup_brings_the_missed_ones(files, server, prefix, missed):
    put(files, "enterprise-runs/one/large", os.urandom(9 * 2**20))  # so it goes in parts
    done = files.run("backup", "create")
    name = os.path.basename(done.stdout.strip())
    assert done.exit_code == 0 and f"s3://{BUCKET}/{prefix}/{name}" in done.stderr
    assert server.keys(prefix) == [f"{prefix}/{each}" for each in (*missed, name)]
    shutil.rmtree(files.path / "enterprise-runs")
    shutil.rmtree(files.path / "backups")
    assert [row["name"] for row in files.json("backup", "list")] == [name, *reversed(missed)]
    files.write(services=[])
    files.run("backup", "restore", missed[0])
    assert files.read("services") == [service("web")]
    return name


def only_our_old_archives_expire(files, server, prefix, newest):
    tag, old = newest.removesuffix(".tar.gz")[-12:], "checkout-20010101T000000.000Z-manual"
    strangers = [f"{old}-{'0' * 12}.tar.gz", f"deeper/{old}-{tag}.tar.gz", "notes.txt"]
    for name in (*strangers, f"{old}-{tag}.tar.gz"):
        server.client.put_object(Bucket=BUCKET, Key=f"{prefix}/{name}", Body=b"old")
    before = set(server.keys(prefix))
    back_up(files.store, "scheduled", now=NOW + DAY)
    assert before - set(server.keys(prefix)) == {f"{prefix}/{old}-{tag}.tar.gz"}


def a_new_machine_restores_by_url(url, server, tmp_path, monkeypatch):
    new = StateFiles(tmp_path / "new-machine", monkeypatch)
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.endpoint)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET_KEY)
    assert "no such backup" in new.fails("backup", "restore", f"{url}.absent").message
    assert "runeya key import" in new.run("backup", "restore", url).stderr
    assert (new.path / "enterprise-runs/one/large").stat().st_size == 9 * 2**20


@pytest.fixture
def unreachable(files):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        options = ["--s3", "s3://b", "--endpoint", f"http://127.0.0.1:{closed.getsockname()[1]}"]
        files.run("backup", "set", *options, "--credentials", stdin=CREDENTIALS)
        yield


def test_an_unreachable_endpoint_is_named_and_the_archive_waits(files, unreachable):
    done = files.run("backup", "create")
    assert done.exit_code == 1 and "does not answer" in done.stderr
    assert files.json("backup", "show")["unsent"] == [done.stdout.strip()]


def test_credentials_are_stored_encrypted_and_masked(files, unreachable):
    shown = files.run("backup", "show").stdout + json.dumps(files.json("backup", "show"))
    for each in (KEY_ID, SECRET_KEY):
        assert each not in shown
        assert not any(each.encode() in content for content in files.snapshot().values())
        assert each in make_plan(files.store, files.store.load()).secrets


def test_plain_text_credentials_and_a_missing_extra_are_explained(files, unreachable, monkeypatch):
    local = files.read("local")
    local["backup"]["s3"]["secretAccessKey"] = SECRET_KEY
    files.write(local=local)
    told = files.run("backup", "create").stderr
    assert "secretAccessKey is plain text" in told and SECRET_KEY not in told
    monkeypatch.setattr(extras, "find_spec", lambda _: None)
    assert "'s3' extra" in files.run("backup", "create").stderr
