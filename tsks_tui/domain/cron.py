"""Cron texts, read by cronsim: for words, drawing, the demo and checking a file."""

import re
from datetime import datetime
from functools import lru_cache

from tsks_tui.domain.characters import folded

_FIELDS = ("minute", "hour", "day-of-month", "month", "day-of-week")
_MOST_EXPRESSIONS = 10
_LONG_AGO = datetime(2000, 1, 1)


@lru_cache(maxsize=1024)
def expressions(cron: str) -> tuple[str, ...]:
    parts = re.sub(" ?, ?", ",", folded(cron)).split(";")
    return tuple(part.strip() for part in parts if part.strip())


def _next(expression: str, after: datetime) -> datetime | None:
    from cronsim import CronSim, CronSimError

    try:
        return next(CronSim(expression, after), None)
    except CronSimError:
        return None


def next_cron_slot(cron: str, after: datetime) -> datetime | None:
    return min(filter(None, (_next(part, after) for part in expressions(cron))), default=None)


def cron_fault(cron: str) -> str | None:
    """Why the scheduler would refuse it, in the scheduler's own words."""
    from cronsim import CronSim, CronSimError

    for number, expression in enumerate(expressions(cron) or ("",), 1):
        if len(fields := expression.split()) != len(_FIELDS):
            return "needs five fields: minute, hour, day-of-month, month and day-of-week"
        if number > _MOST_EXPRESSIONS:
            return "has more than ten expressions"
        for place, (name, text) in enumerate(zip(_FIELDS, fields, strict=True)):
            alone = " ".join(text if other == place else "*" for other in range(len(_FIELDS)))
            try:
                CronSim(alone, _LONG_AGO)
                is_sound = text.isascii() and not re.search(r"\d{5}", text)
            except (CronSimError, ValueError):
                is_sound = False
            if not is_sound:
                return f"has a bad {name} field, {text[:40]}"
        if _next(expression, _LONG_AGO) is None:
            return "can never fire: no date fits its day-of-month, month and day-of-week"
    return None


@lru_cache(maxsize=1024)
def explained(cron: str) -> str | None:
    """None for a text that the scheduler would refuse."""
    from cronsim import CronSim

    if cron_fault(cron):
        return None
    sentences = (CronSim(part, _LONG_AGO).explain() for part in expressions(cron))
    return ", and ".join(sentence[:1].lower() + sentence[1:] for sentence in sentences)
