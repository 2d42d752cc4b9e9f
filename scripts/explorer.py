"""Runs the explorer in a pseudo-terminal, for the benchmark and the screenshots."""

from __future__ import annotations

import fcntl
import os
import select
import struct
import subprocess
import termios
import time
from collections.abc import Iterator, Sequence
from typing import Self

import pyte


class Explorer:
    def __init__(
        self, command: Sequence[str], columns: int, rows: int, screen: type[pyte.Screen] = pyte.Screen
    ) -> None:
        self.terminal, inner = os.openpty()
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        self.screen = screen(columns, rows)
        self.stream = pyte.ByteStream(self.screen)
        self.since = time.perf_counter()
        environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
        # With no controlling terminal of its own to find, the program asks this one for its size.
        self.process = subprocess.Popen(command, stdin=inner, stdout=inner, env=environment, start_new_session=True)
        os.close(inner)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)

    def frames(self, keys: str = "", quiet: float = 0.5) -> Iterator[tuple[float, str]]:
        """Types, waits until nothing is drawn for `quiet` seconds, and then plays back each screen with its delay."""
        if keys:
            self.since = time.perf_counter()
            os.write(self.terminal, keys.encode())
        chunks = []
        while select.select([self.terminal], [], [], quiet)[0]:
            chunks.append((os.read(self.terminal, 1 << 16), time.perf_counter() - self.since))
        for chunk, delay in chunks:
            self.stream.feed(chunk)
            yield delay, "\n".join(self.screen.display)
