import re

from support.sample_services import idle, pids, shell
from support.tmux import Tmux
from support.waiting import until

UNRULY = r"printf '\033[?1049l\033[2J\033]2;taken\007\033[31mred\033[0m [b]kept[/b]\n'; sleep 900"


def test_up_opens_the_view_where_a_debugger_works_and_then_detaches(checkout, private_home):
    debugged = checkout.script("api.py", "total = 6\nbreakpoint()\ninput()")
    shortcuts = [{"label": "slow", "command": "echo begun; sleep 900"}]
    checkout.services(
        shell("noisy", UNRULY), idle("api", command=debugged, tty=True, shortcuts=shortcuts)
    )
    with Tmux(checkout, private_home / "tmux") as tmux:
        tmux.press("export COLUMNS=80 LINES=24", "Enter")
        tmux.press("stty -g > before; NO_COLOR=1 runeya up; stty -g > after; echo left$?", "Enter")
        tmux.expect("t opens", "The stack is up")
        running = pids(checkout)
        tmux.press("t")
        tmux.expect("▌noisy", "red [b]kept[/b]", "q quit")
        assert tmux.run("display", "-p", "#{alternate_on}").strip() == "1"
        assert "taken" not in tmux.run("display", "-p", "#{pane_title}")
        assert not re.search(r"\x1b\[(\d+;)*[349][0-8](;\d+)*m", tmux.screen("-e"))
        tmux.press("y")
        until(lambda: "red [b]kept[/b]" in tmux.run("list-buffers"))

        tmux.run("resize-window", "-x", "120", "-y", "30")
        until(lambda: "q quit" in tmux.screen().splitlines()[29])
        tmux.press("j", "w")  # typed at once, they still act in order
        tmux.expect("why api")
        tmux.press("q")
        until(lambda: "why api" not in tmux.screen())
        tmux.expect("▌api", "(Pdb)")
        tmux.press("a")
        tmux.expect("Attached to api", "(Pdb)")
        tmux.press("p total * 7000", "Enter")
        tmux.expect("42000")
        tmux.press("C-]")
        tmux.expect("▌api", "42000", "q quit")

        tmux.press("c")
        tmux.expect("▌slow")
        tmux.press("Enter")
        tmux.expect("begun")
        tmux.press("C-c")  # ends the shortcut, and neither the view nor `up`
        tmux.expect("Press Enter to return")
        tmux.press("Enter")
        tmux.expect("q quit")

        tmux.press("q")
        until(lambda: re.search(r"api +\| .*42000", tmux.screen()), what=tmux.screen)
        tmux.press("d")
        tmux.expect("Detached. The stack runs on", "left0")
        assert (checkout.root / "before").read_text() == (checkout.root / "after").read_text()
    assert pids(checkout) == running


def test_without_a_terminal_it_names_other_commands_and_starts_nothing(checkout):
    checkout.services(idle("db"))
    assert "runeya status" in checkout.run("tui", code=2).stderr
    assert not checkout.runtime.is_live()
