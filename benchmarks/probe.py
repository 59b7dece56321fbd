"""Measures a terminal program from outside, on a pseudo-terminal. Linux only."""

import os
import select
import statistics
import time
from pathlib import Path
from typing import NamedTuple

from tests.support.terminal import Terminal
from tsks_tui.domain.run_statistics import percentile

SIZE = (160, 45)
_SETTLE_SECONDS, _QUIET_SECONDS = 3, 0.05
# Some programs wait at the start for the terminal's attributes and the cursor's position.
_REPLIES = {b"\x1b[c": b"\x1b[?62;22c", b"\x1b[6n": b"\x1b[1;1R"}


class Figures(NamedTuple):
    launch_ms: float
    cpu_ms: float
    output: float
    rss_mb: float
    key_bytes: float
    key_p95_ms: float


def medians(runs):
    return Figures(*map(statistics.median, zip(*runs, strict=True)))


class Probe(Terminal):
    def __init__(self, command, env=None):
        self._started = time.perf_counter()
        super().__init__(program=command, env=env, size=SIZE)

    def _read(self, seconds):
        if not select.select([self.fd], [], [], max(0, seconds))[0]:
            return b""
        data = os.read(self.fd, 1 << 16)
        for request, reply in _REPLIES.items():
            os.write(self.fd, reply * data.count(request))
        return data

    def milliseconds_until(self, marker, since=None):
        seen, since = b"", since or self._started
        while marker.encode() not in seen:
            assert time.perf_counter() - since < 120, f"no {marker} in {seen[-500:]}"
            seen += self._read(0.01)
        return (time.perf_counter() - since) * 1000

    def bytes_within(self, seconds):
        end, count = time.perf_counter() + seconds, 0
        while (left := end - time.perf_counter()) > 0:
            count += len(self._read(left))
        return count

    def cpu_ms(self):
        """Of all its threads, to the nanosecond."""
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(path.read_text().split()[0]) for path in threads) / 1e6

    def rss_mb(self):
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6

    def press(self, key):
        """Milliseconds until the answer's first burst has arrived, and the bytes until quiet."""
        sent = time.perf_counter()
        self.type(key)
        count = len(self._read(1))
        painted = time.perf_counter()
        while data := self._read(0.002):
            count, painted = count + len(data), time.perf_counter()
        while data := self._read(_QUIET_SECONDS):
            count += len(data)
        return (painted - sent) * 1000, count

    def arrows(self, rounds=5):
        presses = [self.press(key) for key in (["\x1bOB"] * 10 + ["\x1bOA"] * 10) * rounds]
        times, sizes = zip(*presses, strict=True)
        return statistics.median(sizes), percentile(times, 0.95)

    def measure(self, marker, with_keys=True, seconds=10):
        launch = self.milliseconds_until(marker)
        self.bytes_within(_SETTLE_SECONDS)
        before = self.cpu_ms()
        output = self.bytes_within(seconds) / seconds
        cpu_ms, rss_mb = (self.cpu_ms() - before) / seconds, self.rss_mb()
        return Figures(launch, cpu_ms, output, rss_mb, *(self.arrows() if with_keys else (0, 0)))
