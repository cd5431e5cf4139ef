"""The readers of what Runeya stored, which a disk, a merge or an editor may have damaged."""

import gzip
import io
import json
import shutil
import tarfile
import tempfile
from pathlib import Path

from fixtures import backups, histories, log_store

from runeya.agent.logs.writer import LogWriter
from runeya.controller.ai.conversations.store import ConversationStore
from runeya.controller.ai.memory.facts import Facts
from runeya.controller.convert.migrations.migrate import migrate
from runeya.controller.state.applied import load_applied
from runeya.controller.state.backups.reading import Archive
from runeya.controller.state.edits.undo import undo
from runeya.controller.state.events import EventLog, events_backward, read_events
from runeya.controller.state.history.timeline import read_timeline
from runeya.controller.state.secrets.cipher import seal
from runeya.controller.state.secrets.envelope import Envelope
from runeya.core.logs.chunk import pack
from runeya.core.logs.query import LogQuery
from runeya.core.protocol.wire import dumps
from runeya.parsers.search.histogram import histogram
from runeya.parsers.search.reader import LogReader

from .targets import as_bytes, of_bytes, of_files, target

FIXTURES = Path(__file__).parents[1] / "fixtures"
KEY = bytes(range(32))


def _copy(fixture, folder):
    """Returns the names of its files."""
    source = FIXTURES / fixture
    shutil.copytree(source, folder, dirs_exist_ok=True)
    return [path.relative_to(source) for path in source.rglob("*") if path.is_file()]


def _sealer(files):
    """Damage inside a ciphertext stops at its tag, so these targets seal what is damaged."""
    (files.path / ".encryption.key").write_bytes(KEY)
    (files.path / ".encryption.key").chmod(0o600)
    return lambda data: seal(KEY, data)


def _with_manifest(archive, manifest):
    packed = io.BytesIO()
    with tarfile.open(archive) as old, tarfile.open(fileobj=packed, mode="w") as new:
        new.addfile(backups.header("manifest.json", size=len(manifest)), io.BytesIO(manifest))
        for member in old.getmembers()[1:]:
            new.addfile(member, old.extractfile(member))
    return packed.getvalue()


@target(50)
def log_segments(files):
    def read():
        for options in ({}, {"last": 2, "raw": True}, {"text": "e", "annotate": True, "since": 1}):
            log_store.read(folder, **options)
        histogram(folder.parent, log_store.query(folder.name, buckets=4))
        log_store.put(LogWriter(folder), "one more")

    folder = files.path / "logs" / "web"
    return of_files(folder, _copy("log-store-1", folder), read)


@target(75)
def log_queries(files):
    def read(data):
        query = LogQuery.loads(data)
        if query.buckets:
            return histogram(folder.parent, query)
        with LogReader(folder.parent, query) as reader:
            return list(pack(reader.history()))

    _copy("log-store-1", folder := files.path / "logs" / "web")
    span = {"start": {"web": 1}, "stop": {"web": 9}, "since": 1, "until": 2**50}
    queries = [
        log_store.query("web", text="e", ignore_case=True, last=3, context=1, **span),
        log_store.query("web", pattern="e.", where=("a>=1", "b=c"), first=3, annotate=True),
        log_store.query("web", level="warn", buckets=4, **span),
    ]
    return of_bytes([query.dumps() for query in queries], read)


@target(50)
def event_log(files):
    def read():
        dumps([read_events(path), read_events(path, last=2), list(events_backward(path))])
        read_timeline(files.store, 50, show="problems", text="e").dumps()
        EventLog(path).since(0, 10)

    path = Path(shutil.copy(FIXTURES / "runtime-1" / "events.jsonl", files.path))
    return of_files(files.path, [path.name], read)


@target(50)
def applied_state(files):
    _copy("runtime-1/run", files.path / "run")
    return of_files(files.path, ["run/applied.json"], lambda: load_applied(files.store.data))


@target(15)
def history(files):
    def read():
        dumps(histories.commits(files.store))
        undo(files.store, dry_run=True)

    _sealer(files)
    _copy("history-1/state", files.path)
    names = [Path("history", name) for name in _copy("history-1/history", files.path / "history")]
    return of_files(files.path, names, read)


@target(30)
def transaction_journal(files):
    def read():
        files.store.folder.read("services.json")
        with files.store.folder.locked(writing=True):
            files.store.folder.finish_interrupted_write()

    steps = [
        {"name": "services.json", "replaces": "absent", "followsLink": True},
        {"name": "enterprise-runs/one", "replaces": "folder", "removes": True},
    ]
    backups.put(files, "run/unfinished/0", "[]")
    backups.put(files, "run/unfinished-edit.json", json.dumps(steps))
    return of_files(files.path, ["run/unfinished-edit.json"], read)


@target(150)
def key_envelopes(files):
    return of_bytes([(FIXTURES / "keys-1" / "envelope.json").read_bytes()], Envelope.parse)


@target(50)
def backup_archives(files):
    def read(layer, data):
        if layer == "manifest":
            data = _with_manifest(archive, data)
        with tempfile.TemporaryDirectory(dir=files.root) as into:
            packed = gzip.compress(data, 1, mtime=0) if layer != "gzip" else data
            Archive(io.BytesIO(packed), "backup").unpack(Path(into))

    archive = FIXTURES / "backup-1.tar.gz"
    whole, manifest = archive.read_bytes(), backups.members(archive)["manifest.json"]
    return {"gzip": whole, "tar": gzip.decompress(whole), "manifest": manifest}, read


@target(25)
def migration(files):
    names = _copy("single-project", files.path)
    return of_files(files.path, names, lambda: migrate(files.store, dry_run=True))


@target(50)
def conversations(files):
    def read(layer, data):
        if layer == "messages":
            data = as_bytes([record | {"encryptedMessages": sealed(data)}])
        backups.put(files, "conversations.private.json", data.replace(b"SEALED", said.encode()))
        store = ConversationStore(files.store, str)
        for row in store.rows("e"):
            store.read(row.id).transcript.dumps()

    sealed = _sealer(files)
    record = json.loads((FIXTURES / "conversations-1/conversations.private.json").read_bytes())[0]
    record |= {"encryptedMessages": "SEALED", "title": "Help"}
    action = {"id": "t", "name": "status", "input": "{}"}
    messages = [
        {"id": "1", "role": "user", "text": "Hello", "createdAt": 1},
        {"role": "assistant", "content": [{"type": "text", "text": "Yes"}], "action": action},
    ]
    said = sealed(as_bytes(messages))
    return {"records": as_bytes([record]), "messages": as_bytes(messages)}, read


@target(50)
def memory(files):
    def read(layer, data):
        if layer == "facts":
            data = as_bytes({"version": 1, "encryptedFacts": sealed(data)})
        backups.put(files, "memory.private.json", data.replace(b"SEALED", known.encode()))
        dumps(Facts(files.store).recall("port", 5))

    sealed = _sealer(files)
    fact = {"id": "f1", "content": "The port is 80.", "source": "user", "confidence": 0.5}
    facts = as_bytes([fact | {"createdAt": 1, "updatedAt": 2}])
    known = sealed(facts)
    return {"file": as_bytes({"version": 1, "encryptedFacts": "SEALED"}), "facts": facts}, read
