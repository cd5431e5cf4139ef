import signal

from support.programs import is_alive
from support.waiting import until

SHORTCUTS = [
    {"label": "say it", "command": 'echo "$KEY $CALLER"; echo oops >&2; exit 7'},
    {"id": "slow", "label": "Slow", "command": "(sleep 600 & printf '%s ' $!); sleep 600"},
]


def test_a_shortcut_is_like_a_command_of_ones_own_with_the_stack_down_or_up(checkout):
    checkout.services(
        {"name": "api", "command": "sleep 600", "readyAfterMs": 0, "shortcuts": SHORTCUTS}
    )
    checkout.run("secret", "set", "api", "KEY", stdin="quiet-harbour-41")
    assert [each["label"] for each in checkout.json("shortcut", "api")] == ["say it", "Slow"]
    assert "'say it'" in checkout.run("shortcut", "api", "sayit", code=None).stderr

    done = checkout.run("shortcut", "api", "say it", code=7, env={"CALLER": "me"})
    assert (done.stdout, done.stderr) == ("******** me\n", "oops\n")
    assert not checkout.runtime.is_live()

    checkout.up()
    running = checkout.spawn("shortcut", "api", "slow")
    orphan = int(until(running.out.read_text))
    running.send_signal(signal.SIGINT)
    assert running.wait(60) == 130 and not is_alive(orphan)

    running = checkout.spawn("shortcut", "api", "Slow")
    orphan = int(until(running.out.read_text))
    running.kill()
    until(lambda: not is_alive(orphan))
    assert checkout.row("api")["status"] == "running"
    assert checkout.api("GET", "/logs?text=running+the+shortcut")["lines"]
