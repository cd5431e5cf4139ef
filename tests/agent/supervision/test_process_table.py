from runeya.agent.supervision import process_table
from runeya.agent.supervision.process_table import Process, Tags


def test_a_tag_is_read_until_it_is_settled_and_anew_when_the_pid_is_reused(monkeypatch):
    tags, reads, carried = Tags(), [], {}
    monkeypatch.setattr(process_table, "_run_of", lambda pid: reads.append(pid) or carried.get(pid))
    ours, stranger = Process(10, 1, 1, 1, 1), Process(11, 1, 1, 1, 1)
    assert not tags.read([ours, stranger], now=0)
    carried[10] = 7  # it has reached its exec
    assert tags.read([ours, stranger], now=5) == {7: [ours]}
    reads.clear()
    assert tags.read([ours, stranger], now=6) == {7: [ours]} and not reads
    carried = {11: 8}
    heirs = [ours._replace(born=2), stranger._replace(born=2)]
    assert tags.read(heirs, now=7) == {8: [heirs[1]]}
