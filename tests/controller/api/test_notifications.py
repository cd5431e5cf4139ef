from support.receivers import receiving
from support.waiting import until

SECRET = "Zq8hunter2hunter2"
CHANNELS, SETTINGS = "/notifications/channels", "/notifications/settings"


def test_a_real_stack_tells_its_troubles_as_the_api_has_set_it_up(checkout):
    # Each run prints an error and crashes, each step once its file is there.
    wait = "until [ -e {} ]; do sleep 0.05; done".format
    troubled = f"{wait('gate')}; echo 'ERROR @everyone broke'; {wait('crash')}; exit 3"
    common = {"shell": True, "readyAfterMs": 0, "restartBackoffMs": 1, "maxRestarts": 2}
    checkout.services(
        {"name": "flaky", "command": troubled, **common},
        {"name": "muted", "command": troubled, **common},
        {"name": "calm", "command": "sleep 600", "readyAfterMs": 0},
        {"name": "job", "command": "true", "kind": "task"},
    )
    own = {"notifications": {"service_error_log": False}}
    checkout.state("local.private.json", {"overrides": own, "channels": [{"kind": "pigeon"}]})
    with receiving() as receiver:
        checkout.up()
        checkout.api("POST", "/restart", {"names": ["calm"]})
        assert checkout.api("GET", "/notifications") == []

        status, refusal = checkout.request("POST", CHANNELS, {"kind": "slack", "url": SECRET})
        assert (status, refusal["error"]["field"]) == (400, "url")
        hook = {"kind": "webhook", "name": "my hook", "url": f"{receiver.url}/{SECRET}"}
        checkout.api("POST", CHANNELS, hook)
        checkout.api("DELETE", f"{CHANNELS}/channel")
        assert "my hook" in checkout.api("POST", f"{CHANNELS}/my%20hook/test")["message"]
        request = {"preferences": {"service_error_log": True}, "personal": False}
        checkout.api("PATCH", "/notifications/preferences", request)
        for method, name in (("PUT", "muted"), ("PUT", "flaky"), ("DELETE", "flaky")):
            checkout.api(method, f"/notifications/muted/{name}")
        settings = checkout.api("GET", SETTINGS)
        assert settings["muted"] == [checkout.row("muted")["serviceId"]]
        assert settings["channels"] == [
            {"name": "my hook", "kind": "webhook", "target": "127.0.0.1", "problem": None}
            | {"paired": [], "awaitsCode": False, "chatProblem": None}
        ]

        (checkout.root / "gate").touch()
        posts = receiver.posts[f"/{SECRET}"]
        until(lambda: any(post["kind"] == "service_error_log" for post in posts))
        (checkout.root / "crash").touch()
        until(lambda: any(post["title"] == "flaky failed" for post in posts))
        inbox = [event["payload"] for event in checkout.api("GET", "/notifications")]
        checkout.run("down")
        events = checkout.events()
        told = [event["payload"] for event in events if event["type"] == "notification"]
        until(lambda: posts[1:] == told)

    assert len(inbox) >= 2 and told[: len(inbox)] == inbox
    assert {payload["service"] for payload in told} == {"flaky"}
    assert sum(p["count"] for p in told if p["kind"] == "service_status_changed") == 3
    assert SECRET not in str(events)
