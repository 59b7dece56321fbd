"""Every view and command, on a small database and on a large one."""

import os
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks import print_table
from benchmarks.workload import TSKS, add_history, add_tasks, time_command
from tests.live import source_for
from tests.rig.database import Database
from tests.support.screen import Screen

SIZES = ((20, 5_000), (3_000, 2_000_000))
VIEWS = {
    "Filter, one keystroke": (["1", "/"], ["7"]),
    "Sort by name": (["escape", ">"], [">"]),
    "Task page": ([], ["enter"]),
    "Log": ([], ["2"]),
    "Log, errors only": ([], ["!"]),
    "Log, search for a rare word": (["!", "/", *"777 rows"], ["enter"]),
    "Log, search with no match": (["/", *" absent"], ["enter"]),
    "Health": ([], ["3"]),
    "History": ([], ["4"]),
    "Timeline, 50 minutes": ([], ["5"]),
    "Timeline, 4 days": (["left"] * 5, ["left"]),
    "Report": ([], ["w"]),
}


def time_views(db):
    """Milliseconds on the screen's own thread, and until the data is there too."""
    screen = Screen(source_for(db), size=(160, 45))
    screen.press("2", "4", "5", "1").close()
    screen = Screen(screen.source, size=(160, 45))
    for name, (before, (key,)) in VIEWS.items():
        screen.press(*before).poll()
        started = time.perf_counter()
        screen.answers_at_once = False
        screen.press(key)
        painted, screen.answers_at_once = time.perf_counter(), True
        screen.settle()
        yield name, ((painted - started) * 1000, (time.perf_counter() - started) * 1000)
    screen.close()


def time_commands(db, folder):
    file = Path(folder, "tasks.toml")
    for command in (
        "check", "status", "status --json", "history 7", "history --errors --since 1d", "log",
        "log --errors --since 1d", "report", "deactivate 7 --yes",
    ):  # fmt: skip
        yield f"`{command}`", time_command(db, *command.split())
    yield "`export`", time_command(db, "export", "-o", file)
    yield "`apply`, no change", time_command(db, "apply", file)
    file.write_text(file.read_text().replace("interval = 1", "interval = 2"))
    yield "`apply`, every task changed", time_command(db, "apply", file, "--yes")


def peak_megabytes(db, command):
    """Of the whole process, while it prints a million rows."""
    arguments = [*TSKS, command, "--json", "-n", "1000000"]
    started = time.perf_counter()
    child = subprocess.Popen(arguments, env=os.environ | db.environment(), stdout=subprocess.PIPE)
    lines = sum(1 for _ in child.stdout)
    _, status, usage = os.wait4(child.pid, 0)
    assert (status, lines) == (0, 1_000_002)
    return f"{usage.ru_maxrss / 1024:.0f}", f"{time.perf_counter() - started:.0f}"


def run(server):
    views, commands = [], []
    for tasks, rows in SIZES:
        with closing(Database(server).install()) as db, tempfile.TemporaryDirectory() as folder:
            add_tasks(db, range(tasks))
            add_history(db, rows, tasks)
            views.append(dict(time_views(db)))
            commands.append(dict(time_commands(db, folder)))
            if rows >= 1_000_000:
                large = [(f"`{c} --json`", *peak_megabytes(db, c)) for c in ("log", "history")]
    print_table("A million rows", ("", "Peak memory, MB", "Seconds"), large)

    sizes = [f"{tasks:,} tasks, {rows:,} rows" for tasks, rows in SIZES]
    for title, results in (
        (f"Views on {db.engine}, ms: to paint / until the data is shown", views),
        (f"Commands on {db.engine}, ms: in tsks / waiting for the server", commands),
    ):
        print_table(
            title,
            ("", *sizes),
            ((n, *("{:,.0f} / {:,.0f}".format(*each[n]) for each in results)) for n in results[0]),
        )
