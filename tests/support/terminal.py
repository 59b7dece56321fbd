"""A program on a real pseudo-terminal, and the screen that its output makes."""

import contextlib
import fcntl
import os
import select
import signal
import struct
import subprocess
import termios
import time

import pyte

from tests.support import TSKS, until
from tsks_tui.ui.input_order import PAUSE_SECONDS


class Terminal:
    def __init__(self, *arguments, env=None, size=(80, 24), program=TSKS, ignore_hangup=False):
        self.screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self.screen)
        self.output = b""
        self.fd, child = os.openpty()
        self.resize(*size)

        def attach():
            fcntl.ioctl(0, termios.TIOCSCTTY)
            signal.signal(signal.SIGHUP, signal.SIG_IGN if ignore_hangup else signal.SIG_DFL)

        environment = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES")}
        self.process = subprocess.Popen(
            [*program, *arguments], stdin=child, stdout=child, stderr=child,
            env=environment | {"TERM": "xterm-256color"} | (env or {}),
            start_new_session=True, preexec_fn=attach,
        )  # fmt: skip
        os.close(child)

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def text(self):
        with contextlib.suppress(OSError):
            while select.select([self.fd], [], [], 0.02)[0] and (data := os.read(self.fd, 1 << 16)):
                self.output += data
                # pyte would print the tail of the keyboard protocol's switches.
                self._stream.feed(data.replace(b"\x1b[>25u", b"").replace(b"\x1b[<u", b""))
        return "\n".join(self.screen.display)

    def expect(self, *texts, seconds=90):
        """Line wraps do not matter."""
        try:
            until(lambda: all(t in " ".join(self.text().split()) for t in texts), seconds)
        except AssertionError:
            raise AssertionError(f"no {texts} in:\n{self.text()}") from None

    def type(self, keys):
        os.write(self.fd, keys.encode())

    def confirm(self, *texts, keys="y"):
        """Reads a dialog for as long as the monitor wants, then agrees."""
        self.expect(*texts, "Cancel")
        time.sleep(PAUSE_SECONDS + 1.5)
        self.type(keys)

    def click(self, text):
        self.expect(" ".join(text.split()))
        y, row = next((y, row) for y, row in enumerate(self.screen.display) if text in row)
        place = f"\x1b[<0;{row.index(text) + 2};{y + 1}"
        self.type(f"{place}M{place}m")

    def scribble(self, text):
        """As another program would, behind the monitor's back."""
        self._stream.feed(text.encode())

    def exit_code(self, seconds=30):
        until(lambda: self.text() and self.process.poll() is not None, seconds)
        return self.process.returncode

    def hang_up(self):
        os.close(self.fd)
        self.fd = None

    def close(self):
        self.process.kill()
        self.process.wait()
        if self.fd is not None:
            os.close(self.fd)
