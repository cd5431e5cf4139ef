from support.programs import is_alive
from support.sample_services import gated, idle
from support.waiting import until


def test_the_api_runs_a_stack_and_refuses_nonsense_with_a_reason(checkout):
    checkout.services(idle("db"), idle("api", "db"), gated("slow", autostart=False))
    checkout.up("db")

    outcome = checkout.api("POST", "/up", {})
    db, api = outcome["services"]
    assert (outcome["started"], db["ready"], api["ready"]) == ([api["id"]], True, True)
    assert api["dependsOn"] == [db["id"]]
    assert [row["name"] for row in checkout.api("GET", "/services?name=api")] == ["api"]
    (again,) = checkout.api("POST", "/restart", {"names": [db["id"]]})["services"]
    assert (is_alive(db["pid"]), is_alive(again["pid"])) == (False, True)
    (stopped,) = checkout.api("POST", "/stop", {"names": ["api"]})["services"]
    assert (stopped["status"], stopped["pid"], is_alive(api["pid"])) == ("stopped", None, False)

    for path, body, status, words in [
        ("/start", {"names": ["slow"], "timeout": 0.1}, 409, "slow was not ready"),
        ("/start", {"names": ["apu"]}, 404, "Did you mean 'api'?"),
        ("/start", {"name": "api"}, 400, "name"),
        ("/start", {"names": ["api"], "timeout": -1}, 400, "timeout"),
        ("/wait", {"timeout": -1}, 400, "timeout"),
        ("/use-environment", {"environment": "nowhere"}, 404, "nowhere"),
    ]:
        got, answer = checkout.request("POST", path, body)
        assert (got, words in str(answer["error"])) == (status, True), answer
    assert checkout.row("api")["status"] == "stopped"

    first, second, *_ = checkout.api("GET", "/events")
    assert checkout.api("GET", f"/events?after={first['seq']}")[0] == second
    assert len(checkout.api("GET", "/events?limit=2")) == 2
    assert checkout.request("GET", "/events?limit=-1")[0] == 400

    checkout.api("POST", "/down", {})
    until(lambda: not checkout.processes())
