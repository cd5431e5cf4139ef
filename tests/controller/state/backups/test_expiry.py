import os
import random
import shutil

from fixtures.backups import DAY, NOW, put

from runeya.controller.state.backups.backup import back_up, unsent
from runeya.controller.state.backups.creation import make_archive
from runeya.controller.state.backups.expiry import expired_backups
from runeya.controller.state.backups.names import ArchiveName
from runeya.controller.state.store.state_store import StateStore
from runeya.core.paths import DataDir


def aged(files, days, reason="scheduled"):
    return make_archive(files.store, reason, NOW - days * DAY).path


def test_archives_expire_after_the_days_that_are_set(files):
    older, old, _ = (aged(files, days) for days in (31, 29, 0))
    assert expired_backups(files.store, NOW) == [older]
    files.write(settings={"retention": {"backupDays": "7", "logDays": "wrong"}})
    assert expired_backups(files.store, NOW) == [older, old]
    for unreadable in ("{", {"retention": {"backupDays": "a year"}}, {"retention": 5}):
        files.write(settings=unreadable)
        assert expired_backups(files.store, NOW) == []


def test_the_newest_stays_and_so_does_the_newest_that_someone_asked_for(files):
    oldest, _ = aged(files, 400), aged(files, 300, "manual")
    saved, _ = aged(files, 200, "before restore"), aged(files, 100, "before restore")
    assert expired_backups(files.store, NOW) == [oldest, saved]


def test_only_this_checkouts_own_archives_expire(files, tmp_path):
    ours, _ = aged(files, 100), aged(files, 0)
    shutil.copy(ours, ours.with_name("keep-this.tar.gz"))
    put(files, "backups/notes.txt", "mine")
    assert expired_backups(files.store, NOW) == [ours]
    copy = shutil.copytree(files.path, tmp_path / "copy/.runeya")
    assert expired_backups(StateStore(DataDir(copy)), NOW) == []


def test_a_folder_that_was_away_gets_what_it_missed_and_is_kept_tidy(files, tmp_path):
    disk = tmp_path / "disk"
    files.write(local=files.read("local") | {"backup": {"folder": str(disk)}})
    missed = back_up(files.store, "scheduled", now=NOW)
    assert "no such folder" in missed.failures[0].message
    assert unsent(files.store) == [missed.made.path]

    disk.mkdir()
    (disk / ".runeya-backup-crashed.tmp").touch()
    os.utime(disk / ".runeya-backup-crashed.tmp", (0, 0))
    second = back_up(files.store, "scheduled", now=NOW + 20 * DAY).made.path
    assert (disk / missed.made.path.name).read_bytes() == missed.made.path.read_bytes()
    assert (disk / second.name).stat().st_mode & 0o777 == 0o600
    assert unsent(files.store) == []
    assert disk / missed.made.path.name in expired_backups(files.store, NOW + 31 * DAY)
    third = back_up(files.store, "scheduled", now=NOW + 31 * DAY).made.path
    for folder in (disk, second.parent):
        assert sorted(path.name for path in folder.iterdir()) == [second.name, third.name]


def test_a_name_reads_back_as_it_was_made(files):
    chance = random.Random(3)
    for _ in range(200):
        reason = "".join(chance.choices("aZ09-_ ./é\n", k=chance.randrange(60)))
        name = ArchiveName.new(files.store, reason, chance.uniform(0, 4e9))
        assert ArchiveName.parse(str(name)) == name
        assert ArchiveName.parse(f"{name}.unsent") is None
