import pytest
from fixtures.state_files import StateFiles
from fuzz import stored_targets, stream_targets, written_targets  # noqa: F401
from fuzz.effort import SCALE, SEED
from fuzz.targets import TARGETS, feed, of_bytes


@pytest.mark.timeout(180 * SCALE)
@pytest.mark.parametrize("name", TARGETS)
def test_a_reader_gives_a_result_or_its_own_error(name, tmp_path, monkeypatch):
    target = TARGETS[name]
    seeds, read = target.prepare(StateFiles(tmp_path, monkeypatch))
    tally = feed(seeds, read, target.errors, target.inputs * SCALE, SEED)
    print(f"\n{name}: {tally.outcomes.total()} inputs, {dict(tally.outcomes)}")
    report = []
    for number, (place, (seed, data, words)) in enumerate(tally.faults.items()):
        (kept := tmp_path / f"fault-{number}").write_bytes(data)
        report.append(f"{place}: {words!a}\n  from the seed {seed}, kept as {kept}")
    if report:
        pytest.fail("\n".join(report), pytrace=False)


def test_a_crash_and_a_hang_are_both_found(monkeypatch):
    def read(data):
        while len(data) < 3:
            pass
        return data.decode()

    monkeypatch.setattr("fuzz.targets.HANG_SECONDS", 0.02)
    tally = feed(*of_bytes(["a b c"], read), errors=(KeyError,), inputs=100, seed=0)
    assert {"Hang", "UnicodeDecodeError"} <= {place.split()[0] for place in tally.faults}
