import gzip
import io
import random
import tarfile

import pytest
from fixtures.backups import forge, header, restore_from

from runeya.controller.state.backups.creation import create_backup
from runeya.controller.state.backups.reading import Archive
from runeya.core.errors import RuneyaError

ONE = {"services.json": b"[]"}
LARGE = {"size": 2**32, "sha256": ""}


def refusal(files, path):
    before = {each: each.is_file() and each.read_bytes() for each in path.parent.rglob("*")}
    with pytest.raises(RuneyaError, match="Nothing was changed") as caught:
        restore_from(files, path)
    assert {e: e.is_file() and e.read_bytes() for e in path.parent.rglob("*")} == before
    return str(caught.value)


def test_any_cut_or_flipped_byte_is_noticed(files):
    whole, chance = create_backup(files.store, "manual").read_bytes(), random.Random(7)
    assert "services.json" in Archive(io.BytesIO(whole), "whole").state
    # Gzip's first ten bytes hold a time and the like, and its last block ends in unused bits.
    inner = [*chance.sample(range(10, len(whole) - 12), 100), *range(len(whole) - 8, len(whole))]
    plain = gzip.decompress(whole)
    for place in (0, 1, 2, *inner):
        flipped = whole[:place] + bytes([whole[place] ^ 0xFF]) + whole[place + 1 :]
        for damaged in (whole[:place], flipped):
            try:
                Archive(io.BytesIO(damaged), "damaged")
            except RuneyaError:
                continue
            assert gzip.decompress(damaged) == plain  # another way to say the same


def test_whatever_is_changed_inside_the_tar_gives_a_refusal_or_the_same_files(files):
    whole, chance = create_backup(files.store, "manual").read_bytes(), random.Random(8)
    original, plain, refused = Archive(io.BytesIO(whole), ""), gzip.decompress(whole), 0
    for place in chance.sample([n for n, byte in enumerate(plain) if byte], 150):
        changed = plain[:place] + bytes([chance.randrange(256)]) + plain[place + 1 :]
        try:
            assert Archive(io.BytesIO(gzip.compress(changed, 1)), "").state == original.state
        except RuneyaError:
            refused += 1
    assert refused > 100


def test_an_archive_that_differs_from_its_manifest_or_is_too_new_or_large_is_refused(
    files, tmp_path
):
    huge = {f"history/{n}": LARGE for n in range(3)}
    cases = [
        ("checksum", {"packed": {"services.json": b"{}"}}),
        ("another size", {"packed": {"services.json": bytes(2**20)}}),
        ("missing from it", {"packed": {}}),
        ("not in its manifest", {"packed": {**ONE, "agents.json": b"[]"}}),
        ("there twice", {"extra": [header("state/services.json")]}),
        ("Upgrade runeya", {"version": 2, "files": "of another shape"}),
        ("not that of a runeya backup", {"format": "other"}),
        ("malformed", {"files": {"services.json": 3}}),
        ("limit of 64 MiB", {"files": {"services.json": LARGE}}),
        ("limit of 8 GiB", {"files": huge, "folders": ["history"]}),
        ("header is too large", {"extra": [header("state/" + "a" * 2**20)]}),
    ]
    for words, flaw in cases:
        assert words in refusal(files, forge(tmp_path / "a.tar.gz", ONE, **flaw))
    newer = forge(tmp_path / "a.tar.gz", {"schema-version.json": b'{"version": "4"}'})
    assert "version 4" in refusal(files, newer)
    newer.write_bytes(forge(newer, ONE).read_bytes() + gzip.compress(bytes(2**21)))
    assert "more after its last member" in refusal(files, newer)
    newer.write_text("[]")
    assert "not a runeya backup" in refusal(files, newer)


def test_no_name_leads_out_of_the_state(files, tmp_path):
    outside = ["../escaped", "history/../../escaped", str(tmp_path / "escaped"), "history//x", ""]
    reserved = [".encryption.key", ".ENCRYPTION.KEY", "run/token", "logs", "backups/x", "history"]
    for name in (*outside, *reserved, "events.jsonl", "./services.json"):
        listed = forge(tmp_path / "a.tar.gz", {name: b"x"})
        assert "not a name that a backup may write" in refusal(files, listed)
    for name in ("../escaped", str(tmp_path / "escaped")):
        unlisted = forge(tmp_path / "a.tar.gz", ONE, extra=[header(name)])
        assert "not in its manifest" in refusal(files, unlisted)


def test_links_and_devices_are_refused(files, tmp_path):
    for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE, tarfile.FIFOTYPE):
        odd = header("state/services.json", type=kind, linkname=str(tmp_path / "escaped"))
        forged = forge(tmp_path / "a.tar.gz", {"services.json": b""}, packed={}, extra=[odd])
        assert "a link, a device" in refusal(files, forged)
