"""A shell in a real tmux, on a server of its own."""

import subprocess
from pathlib import Path

from .checkout import RUNEYA
from .programs import require
from .waiting import until


class Tmux:
    def __init__(self, checkout, socket, size=(80, 24)):
        self._argv = [require("tmux"), "-u", "-f", "/dev/null", "-S", str(socket)]
        path = f"{Path(RUNEYA).parent}:{checkout.env['PATH']}"
        self._env = checkout.env | {"PATH": path, "PS1": "prompt> ", "LC_ALL": "C.UTF-8"}
        shape = ("-x", str(size[0]), "-y", str(size[1]))
        self.run(
            *("set", "-g", "status", "off", ";", "set", "-g", "set-clipboard", "on", ";"),
            *("new", "-d", *shape, "-c", str(checkout.root), "sh", "-i"),
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.run("kill-server")

    def run(self, *words):
        argv = [*self._argv, *words]
        return subprocess.check_output(argv, env=self._env, cwd="/", encoding="utf-8", timeout=60)

    def press(self, *keys):
        self.run("send-keys", *keys)

    def screen(self, *options):
        return self.run("capture-pane", "-p", *options)

    def expect(self, *texts):
        def shown():
            screen = self.screen()
            return all(text in screen for text in texts) and screen

        return until(shown, what=lambda: f"{texts} in\n{self.screen()}")
