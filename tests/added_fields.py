"""Generated task definitions that also use the fields which the article lacks."""

from hypothesis import strategies as st

from tests.crons import PUBLISHED
from tests.support import tasks


@st.composite
def definitions(draw, alphabet):
    task, texts = (
        draw(tasks.definitions(alphabet)),
        st.lists(tasks.TRICKY | st.text(alphabet, max_size=4), max_size=5),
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
