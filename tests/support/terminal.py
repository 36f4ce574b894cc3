# SPDX-License-Identifier: GPL-2.0-only
"""A shell command in a tmux server of its own."""

import os
import subprocess
import time

from support.tool import BUILD


class Terminal:
    def __init__(self, directory, command, columns=120, lines=40):
        self.socket = directory / "tmux"
        self.tmux("-f", os.devnull, "new-session", "-d", "-x", columns, "-y", lines,
                  "-c", directory, "sh", "-c", f'{command}; echo "status $?"; exec sleep 600', ";",
                  "set", "status", "off", ";", "resize-window", "-x", columns, "-y", lines)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server")

    def tmux(self, *arguments):
        env = {"PATH": f"{BUILD}:{os.environ['PATH']}", "LC_ALL": "C.UTF-8"}
        return subprocess.run(["tmux", "-S", self.socket, *map(str, arguments)], env=env,
                              check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def until(self, condition):
        """Returns the screen once it meets a condition, or holds a text, and has come to rest."""
        deadline, before = time.monotonic() + 120, None
        while True:
            screen = self.screen()
            if screen == before and (condition(screen) if callable(condition)
                                     else condition in screen):
                return screen
            assert time.monotonic() < deadline, f"no {condition} in:\n{screen}"
            before = screen
            time.sleep(0.02)

    def press(self, *keys, until):
        self.tmux("send-keys", *keys)
        return self.until(until)

    def resize(self, columns, lines):
        self.tmux("resize-window", "-x", columns, "-y", lines)
