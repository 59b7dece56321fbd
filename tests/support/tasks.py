"""Generated task definitions."""

import io
from datetime import datetime
from xml.sax.saxutils import escape

from hypothesis import strategies as st

from tests.crons import PUBLISHED
from tsks_tui.cli.connection import Options
from tsks_tui.domain.fields import FIELDS, Definition
from tsks_tui.sources.demo.source import DemoSource
from tsks_tui.taskfile.read import read_tasks
from tsks_tui.taskfile.write import file_text

NOW = datetime(2027, 1, 2, 12)
TRICKY = st.sampled_from(
    ["\r\n", "\n", "\r", "'''", '"""', "'", '"', "\\", "\\\n", " ", "\t", "\x7f"]
)


def _of_the_article(alphabet):
    def texts(size):
        return st.lists(TRICKY | st.text(alphabet, max_size=4), max_size=size).map("".join)

    xml_text = st.text(st.characters(categories=["L", "N", "P", "S"]), max_size=9)
    return st.builds(
        Definition,
        id=st.integers(-(2**31), 2**31 - 1),
        name=texts(10),
        sql=texts(30),
        parameters=st.none() | xml_text.map(lambda text: f"<a>{escape(text)}\r\n.</a><b/>"),
        start_date=st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)).map(
            lambda at: at.replace(microsecond=0, fold=0)
        ),
        end_date=st.sampled_from([None, datetime(9999, 12, 31)]),
        repeatable=st.booleans(),
        repeatable_on_error=st.booleans(),
        interval_type=st.sampled_from("SNHDWM"),
        interval=st.integers(1, 600),
        active=st.booleans(),
        log_work=st.booleans(),
        done=st.none(),
        **{field.name: st.none() for field in FIELDS if not field.is_in_article},
    )


@st.composite
def definitions(draw, alphabet):
    task, texts = (
        draw(_of_the_article(alphabet)),
        st.lists(TRICKY | st.text(alphabet, max_size=4), max_size=5),
    )

    def perhaps(values):
        return draw(st.none() | values)

    cron = perhaps(st.sampled_from([case[0] for case in PUBLISHED])) if task.repeatable else None
    if cron:
        task = task._replace(interval=None, interval_type=None)
    return task._replace(
        cron=cron,
        time_zone=perhaps(st.sampled_from(["UTC", "Tokyo Standard Time"])),
        after_id=None,
        after_outcome=perhaps(st.just("failed")) if task.repeatable else None,
        retries=perhaps(st.integers(0, 1000)),
        retry_seconds=perhaps(st.integers(1, 86400)),
        exclusive_group=perhaps(texts.map("".join)),
        max_seconds=perhaps(st.integers(1, 2**31 - 1)),
        description=perhaps(texts.map("".join)),
    )


def database_with(monkeypatch, *tasks):
    """Gives every command one demo database that holds only these tasks."""
    source = DemoSource(clock=lambda: NOW)
    source._simulation.jobs.clear()
    for task in tasks:
        source._simulation.define(task)
    monkeypatch.setattr(Options, "source", lambda _: source)
    return source


def through_a_file(tasks):
    """As the database that holds the tasks would read its own export."""
    return read_tasks(io.BytesIO(file_text(tasks).encode()), "tasks.toml", tasks)
