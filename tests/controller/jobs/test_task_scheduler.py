from support.waiting import until


def test_a_schedule_never_overlaps_keeps_its_spec_across_a_crash_and_ends_at_a_stop(checkout):
    def job(word):
        command = f"echo {word} >> runs; until [ -e go ]; do sleep 0.05; done"
        return {"name": "job", "command": command, "shell": True, "schedule": "* * * * * *"}

    def runs():
        return (checkout.root / "runs").read_text().split()

    checkout.services(job("applied"))
    checkout.up()
    row = checkout.until_row("job", lambda row: "skipped" in row["reason"], status="running")
    assert "next run at" in row["reason"] and row["nextRunAt"]
    until(lambda: checkout.api("GET", "/logs?text=skipped+a+scheduled+run")["lines"])
    assert until(lambda: (checkout.root / "runs").exists() and runs()) == ["applied"]

    checkout.services(job("edited"))
    checkout.kill("controller")
    assert checkout.status()["job"]["outdated"]
    (checkout.root / "go").touch()
    until(lambda: len(runs()) > 2)
    assert set(runs()) == {"applied"}

    checkout.api("POST", "/up", {})
    until(lambda: "edited" in runs())
    checkout.api("POST", "/stop", {"names": ["job"]})
    row = checkout.row("job")
    assert row["nextRunAt"] is None and "schedule is off" in row["reason"]
