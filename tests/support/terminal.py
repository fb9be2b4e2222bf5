"""Runs a program on a pseudo-terminal."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time

_ESCAPES = re.compile(rb"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|[()].)")


class OnTerminal:
    def __init__(self, argv, env=None, columns=140, rows=40, cell=(0, 0)):
        """`cell` is a character's width and height in pixels, which many terminals leave at 0."""
        self._master, slave = pty.openpty()
        pixels = columns * cell[0], rows * cell[1]
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, *pixels))
        self.output = b""
        self.process = subprocess.Popen(
            list(map(str, argv)),
            env={**os.environ, "TERM": "xterm-256color", **(env or {})},
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        os.close(self._master)

    def _read(self):
        if select.select([self._master], [], [], 0.01)[0]:
            try:
                self.output += os.read(self._master, 1 << 16)
            except OSError:
                time.sleep(0.01)

    def type(self, keys):
        """Types, and forgets what was written before."""
        self.output = b""
        os.write(self._master, keys.encode())

    def expect(self, pattern, seconds=90):
        """Waits until the program has written `pattern`, ignoring escape sequences."""
        deadline = time.monotonic() + seconds
        while True:
            text = _ESCAPES.sub(b"", self.output).decode(errors="replace")
            if found := re.search(pattern, text):
                return found
            assert time.monotonic() < deadline, f"no {pattern!r} in {text[-2000:]}"
            self._read()

    def rest(self, seconds):
        """Keeps reading, as a terminal would."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self._read()

    def wait(self, seconds=30):
        deadline = time.monotonic() + seconds
        while self.process.poll() is None:
            assert time.monotonic() < deadline, "it is still running"
            self._read()
        return self.process.returncode
