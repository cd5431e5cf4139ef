import json
import urllib.request

from support.sample_services import order_of, pids
from support.waiting import until


def test_the_example_ships_orders_in_both_environments_and_leaves_nothing(checkout):
    checkout.run("init", "--example")
    checkout.run("check")
    assert "warning" not in checkout.up().stderr
    assert order_of(checkout, "running") == ["store", "migrate", "api", "worker"]
    until(lambda: "shipped order 1" in checkout.output("worker"))
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(checkout.row("api")["url"] + "/health") as answer:
        assert json.load(answer)
    checkout.run("exec", "api", "--", "python3", "rush.py")

    def orders():
        traces = checkout.api("GET", "/traces")["traces"]
        return [each["services"] for each in traces if each["name"] == "order tea"]

    until(lambda: ["worker", "api"] in orders())

    before = pids(checkout)
    checkout.run("env", "use", "staging")
    assert [name for name, pid in pids(checkout).items() if pid != before[name]] == [
        "api",
        "worker",
    ]
    token = checkout.run("exec", "api", "--", "printenv", "API_TOKEN").stdout.strip()
    logs = checkout.output()
    assert "Corner Shop (staging) is open" in logs
    assert ("********" in logs, token in logs) == (True, False)

    checkout.run("down")
    assert checkout.processes() == []
