"""The real app without a terminal, driven a step at a time: keys and clicks in, text out.

Polls and calls to the source happen only when the test says, and on its own thread.
"""

import asyncio
import inspect
import io
import time
from contextlib import AsyncExitStack, nullcontext
from datetime import datetime, timedelta
from pathlib import Path

from rich.console import Console
from rich.segment import Segment
from textual import events
from textual.geometry import Size
from textual.keys import _character_to_key

from tsks_tui.diagnosis import diagnose
from tsks_tui.local.profiles import Profile
from tsks_tui.sources.demo.source import DemoSource
from tsks_tui.ui.app import MonitorApp
from tsks_tui.ui.feed import Feed, Reading
from tsks_tui.ui.keymap import Keymap
from tsks_tui.ui.screens.confirm import Confirm

NOW = datetime(2027, 1, 12, 9, 41, 7)
# Seconds between the keys of someone who looks at the screen after each.
READING = 1.0
OPEN = []
# The test says when no further letter has come.
Confirm.HOLD_SECONDS = 3600


class Clock:
    def __init__(self):
        self.now = NOW

    def __call__(self):
        return self.now

    def advance(self, seconds):
        self.now += timedelta(seconds=seconds)


class SteppedFeed(Feed):
    def start(self, announce):
        self._announce = announce


class SteppedApp(MonitorApp):
    CSS_PATH = Path(inspect.getfile(MonitorApp)).with_name(MonitorApp.CSS_PATH)
    has_left = False

    def in_background(self, job):
        self.jobs.append(job)

    def suspend(self):
        return nullcontext()

    def delay_update(self, delay=0):
        pass

    def exit(self):
        self.has_left = True


class Screen:
    def __init__(self, source=None, size=(80, 24), profile=Profile(), keys={}):  # noqa: B006, B008
        self.clock, self.elapsed = Clock(), 0.0
        self.source = source or DemoSource(clock=self.clock)
        reading = Reading(diagnose(self.source.poll()), 0.0)
        self.feed = SteppedFeed(self.source, reading, 1.0, lambda: self.elapsed)
        self.jobs, self.answers_at_once = [], True
        self._typed_at = time.monotonic()
        self._runner, self._stack = asyncio.Runner(), AsyncExitStack()

        async def start():
            self.app = SteppedApp(self.feed, profile, Keymap(keys), None)
            self.app.jobs = self.jobs
            await self._stack.enter_async_context(self.app.run_test(size=size))

        OPEN.append(self)
        self._runner.run(start())
        self.settle()

    def close(self):
        if self in OPEN:
            OPEN.remove(self)
            with self._runner:
                self._runner.run(self._stack.aclose())

    def do(self, step=lambda: None):
        """Takes the step inside the app, and waits until all that follows from it has happened."""

        async def run():
            result = step()
            await self._settle()
            while self.jobs and self.answers_at_once:
                self.answer()
                await self._settle()
            return result

        return self._runner.run(run())

    def settle(self):
        self.do()
        return self

    def answer(self, which=0):
        self.jobs.pop(which)()()
        self.app.main.redraw()

    async def _settle(self):
        app, loop = self.app, asyncio.get_running_loop()
        deadline = time.monotonic() + 60
        while True:
            await asyncio.sleep(0)
            if app._exception:
                raise app._exception
            if loop._ready:
                continue
            # Textual would wait for the next frame.
            app._check_resize()
            for screen in app.screen_stack:
                if screen.is_mounted:
                    screen._on_timer_update()
            await asyncio.sleep(0)
            if not loop._ready:
                if app.inputs.is_idle and not (app.workers or app._batch_count):
                    return
                assert time.monotonic() < deadline, "the app does not come to rest"
                await asyncio.sleep(0.002)

    def wait(self, seconds):
        """Lets the app's own timers run."""
        self._runner.run(asyncio.sleep(seconds))
        return self.settle()

    def poll(self, seconds=0):
        self.clock.advance(seconds)
        self.do(self.feed.poll)
        return self

    def _send(self, event, gap):
        # Arrival times are the test's, so a slow machine cannot make a burst look like reading.
        since = max(self._typed_at, time.monotonic()) if gap >= READING else self._typed_at
        event.time = self._typed_at = since + gap
        self.app.post_message(event)

    def _key(self, key, gap):
        character = {"space": " "}.get(key, key if len(key) == 1 else None)
        self._send(events.Key(_character_to_key(key) if len(key) == 1 else key, character), gap)

    def press(self, *keys, gap=READING):
        for key in keys:
            self.do(lambda key=key: self._key(key, gap))
            if gap >= READING:
                self.keep_still()
        return self

    def keep_still(self):
        if isinstance(self.dialog, Confirm):
            self.do(self.dialog.release)
        return self

    def type(self, *keys, gap):
        """After a pause, one key every `gap` seconds."""
        self.do(lambda: self._key(keys[0], READING))
        return self.press(*keys[1:], gap=gap).keep_still()

    def burst(self, *keys):
        self.do(lambda: [self._key(key, 0 if n else READING) for n, key in enumerate(keys)])
        return self.keep_still()

    def paste(self, text):
        self.do(lambda: self._send(events.Paste(text), READING))
        return self

    def _mouse(self, kind, x, y, gap, ctrl=False):
        self._send(kind(None, x, y, 0, 0, 1, False, False, ctrl), gap)

    def find(self, text):
        found = [(row.index(text), y) for y, row in enumerate(self.rows) if text in row]
        assert found, f"no {text!r} in:\n" + "\n".join(self.rows)
        return found[0]

    def click(self, where, times=1, ctrl=False, gap=READING):
        x, y = self.find(where) if isinstance(where, str) else where

        def send():
            for n in range(times):
                self._mouse(events.MouseDown, x, y, 0 if n else gap, ctrl)
                self._mouse(events.MouseUp, x, y, 0, ctrl)

        self.do(send)
        return self

    def wheel(self, where, notches):
        x, y = self.find(where) if isinstance(where, str) else where
        kind = events.MouseScrollDown if notches > 0 else events.MouseScrollUp
        for _ in range(abs(notches)):
            self.do(lambda: self._mouse(kind, x, y, 0))
        return self

    def resize(self, width, height):
        self.app._driver._size = size = Size(width, height)
        self.do(lambda: self.app.post_message(events.Resize(size, size)))
        return self

    def select(self, name):
        return self.press("1", "/").burst("ctrl+u", *name, "enter")

    @property
    def context(self):
        return self.app.main.context

    @property
    def dialog(self):
        return self.app.screen if self.app.screen is not self.app.main else None

    def frame(self):
        """A list of segments for each row."""

        async def render():
            app = self.app
            whole = app.screen._compositor.render_update(True, app._background_screens, True)
            console = Console(file=io.StringIO(), width=app.size.width)
            return list(Segment.split_lines(s for s in console.render(whole) if not s.control))

        return self._runner.run(render())

    @property
    def rows(self):
        return ["".join(segment.text for segment in row).rstrip() for row in self.frame()]

    @property
    def text(self):
        """With line wraps, padding and borders taken out. Under a dialog, only its own."""
        rows = self.rows
        if box := self.dialog and next(iter(self.dialog.query(".dialog")), None):
            x, y, width, height = box.region
            rows = [row[x : x + width] for row in rows[y : y + height]]
        return " ".join(" ".join(rows).translate(dict.fromkeys(map(ord, "│▁▂▃▄▅▆▇"), " ")).split())

    def style_at(self, where):
        x, y = self.find(where)
        return next(iter(list(Segment.divide(self.frame()[y], [x, x + 1]))[1])).style

    def shows(self, *texts):
        shown = self.text
        absent = [text for text in texts if text not in shown]
        assert not absent, f"no {absent} in:\n" + "\n".join(self.rows)
        return self

    def poll_until(self, *texts):
        deadline = time.monotonic() + 90
        while not all(text in self.poll().text for text in texts) and time.monotonic() < deadline:
            time.sleep(0.1)
        return self.shows(*texts)
