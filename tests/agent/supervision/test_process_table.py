import random
from types import SimpleNamespace

from runeya.agent.supervision import process_table, tree
from runeya.agent.supervision.process_table import Process, Snapshot, Tags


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


def test_a_process_that_has_ended_is_no_longer_one_of_its_keeper(monkeypatch):
    table = {pid: Process(pid, 0, 1, pid, pid) for pid in (2, 3)}
    monkeypatch.setattr(process_table, "_listing", lambda: dict.fromkeys(map(str, table)))
    monkeypatch.setattr(process_table, "inspect", table.get)
    monkeypatch.setattr(process_table, "_run_of", lambda pid: 5 << 32 | pid)
    snapshot = Snapshot(frozenset())
    assert set(snapshot.of_keeper(5)) == set(table.values()) and not snapshot.of_keeper(4)
    del table[2]
    snapshot.update()
    assert snapshot.of_keeper(5) == [table[3]]


def test_an_updated_snapshot_gives_the_tree_that_a_new_one_does(monkeypatch):
    """Processes fork, exit, change session and reuse pids, several times between two looks."""
    table, tags, reads = {}, {}, []
    monkeypatch.setattr(
        process_table, "_listing", lambda: {str(p.pid): p.born for p in table.values()}
    )
    monkeypatch.setattr(process_table, "inspect", lambda pid: reads.append(pid) or table.get(pid))
    monkeypatch.setattr(process_table, "_run_of", lambda pid: tags.get(pid))
    monkeypatch.setattr(tree, "inspect", table.get)
    run = SimpleNamespace(id=7, pid=2, code=None, exited_at=None)
    for seed in range(300):
        dice = random.Random(seed)
        table.clear()
        table |= {1: Process(1, 0, 0, 1, 1), 2: Process(2, 0, 1, 2, 2)}
        tags = {2: 7}
        kept, ours, reference = Snapshot(frozenset()), tree.Tree(run, None), tree.Tree(run, None)
        for now in range(1, 60):
            chosen, action = dice.choice(list(table.values())), dice.random()
            used = {number for each in table.values() for number in (each.pid, each.session)}
            if action < 0.5:
                pid = min(set(range(3, 99)) - used)
                table[pid] = chosen._replace(pid=pid, born=now, parent=chosen.pid)
                tags[pid] = dice.choice([tags.get(chosen.pid), None])
            elif action < 0.65:
                table[chosen.pid] = chosen._replace(group=chosen.pid, session=chosen.pid)
            elif chosen.pid != 1:
                heir = dice.choice([1, table.pop(chosen.pid).parent])  # init, or a subreaper
                orphans = [each for each in table.values() if each.parent == chosen.pid]
                table |= {each.pid: each._replace(parent=heir) for each in orphans}
            if dice.random() < 0.3:
                kept.update()
                assert ours.members_in(kept) == reference.members_in(Snapshot(frozenset())), seed
    kept.update()
    reads.clear()
    kept.update()
    assert not reads
