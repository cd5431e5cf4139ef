from runeya.agent.watch.service_watch import LOOP, LoopGuard


def restarts(guard, ages, file="app.py", first_run=0):
    """For each run, whether a change at that age restarts it."""
    runs = enumerate(ages, first_run)
    return [bool(guard.sift([file], run, age, sum(ages[:run]) + age).saved) for run, age in runs]


def test_a_file_that_changes_after_every_start_is_blamed_however_slow_the_start():
    for age in (0.05, 3, 40):
        assert restarts(LoopGuard(), [age] * LOOP) == [True] * (LOOP - 1) + [False]


def test_a_person_who_saves_again_and_again_is_not_blamed():
    assert all(restarts(LoopGuard(), [1, 4, 2, 9, 1, 3] * 10))
    assert all(restarts(LoopGuard(), [30] + [1] * 12))


def test_a_blamed_file_stays_ignored_while_other_saves_count():
    guard = LoopGuard()
    restarts(guard, [0.1] * LOOP, "out.log")
    assert not any(guard.sift(["out.log"], LOOP - 1, t, t).saved for t in range(1, 50))
    assert guard.sift(["out.log", "app.py"], LOOP - 1, 50, 50).saved == ["app.py"]
    assert guard.sift(["out.log"], LOOP, 0.1, 60) == ([], [])


def test_a_file_that_was_blamed_wrongly_counts_again_after_a_pause():
    guard = LoopGuard()
    restarts(guard, [1] * LOOP)
    assert guard.sift(["app.py"], LOOP - 1, 20, 24).saved
    assert guard.sift(["app.py"], LOOP, 20, 44).saved
    assert guard.sift(["app.py"], LOOP + 1, 1, 45).saved
