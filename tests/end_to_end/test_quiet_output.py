from support.programs import PYTHON
from support.waiting import until

ASKS = """
    import os, tty
    tty.setcbreak(0)
    print("\\x1b[6n", end="", flush=True)
    print(repr(os.read(0, 20)))
"""


def test_probes_are_folded_queries_are_answered_and_a_cause_is_told_once(checkout):
    web = {"name": "web", "command": f"{PYTHON} -m http.server -b 127.0.0.1 {{{{port}}}}"}
    web |= {"ports": ["auto"], "healthCheck": {"path": "/", "interval": 50}}
    asks = {"name": "asks", "command": checkout.script("asks.py", ASKS), "kind": "task"}
    lacking = {"command": "true", "env": {"A": "{{NOT_DEFINED}}"}, "autostart": False}
    checkout.services(web, asks | {"tty": True}, *({"name": n, **lacking} for n in "xyz"))
    checkout.up()
    assert "'\\x1b[1;1R'" in checkout.output("asks")

    def probes(*options):
        return checkout.run("logs", "web", "-n", "all", *options).stdout.count('"GET / ')

    until(lambda: probes() + 5 <= probes("--raw") and "folded" in checkout.run("logs").stdout)
    shown = probes()
    assert probes("--plain") > shown and probes("-F", "GET") > shown
    assert probes("--raw", "--exclude", "nothing", "-ix", "get /") == 0

    checkout.run("start", "x", "y", "z", code=None)
    table = checkout.run("status").stdout
    assert table.count("is not defined") == 1 and table.count("same cause as x") == 2
