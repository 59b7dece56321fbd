"""The one table of task fields. Reading, writing, the task file and its diff all follow it."""

from datetime import datetime
from enum import Enum, StrEnum, auto
from typing import Annotated, NamedTuple


class Holds(Enum):
    INTEGER = auto()
    FLAG = auto()
    NAME = auto()
    UNIT = auto()
    CODE = auto()
    XML = auto()
    DATE = auto()
    # A date that includes its day, if it is given with no time.
    LAST_DATE = auto()
    CRON = auto()
    ZONE = auto()
    # One of the field's `choices`.
    CHOICE = auto()
    TEXT = auto()

    @property
    def is_long(self) -> bool:
        return self in (Holds.CODE, Holds.XML)


class Field(NamedTuple):
    # Its line in an exported task.
    place: int
    holds: Holds
    # In the task table. None for what the scheduler knows of the task.
    column: str | None
    # In the monitor's form, which leaves out a field that has none.
    label: str = ""
    hint: str = ""
    # Whether a task file that leaves it out keeps the stored value.
    is_kept: bool = False
    name: str = ""
    choices: tuple[str, ...] = ()
    # The least and most that a number may be, or that a text may have of characters.
    limits: tuple[int, int] | None = None
    # False for a column that an original installation, or an older scheduler, does not have.
    is_in_article: bool = True


def _added(
    place: int, holds: Holds, name: str, label: str, hint: str,
    limits: tuple[int, int] | None = None, choices: tuple[str, ...] = (),
) -> Field:  # fmt: skip
    return Field(place, holds, f"tsksx_{name}", label, hint, False, name, choices, limits, False)


class After(StrEnum):
    """How a leader's run must end for its follower to run."""

    SUCCEEDED = "succeeded"
    FAILED = "failed"
    ANY = "any"


DEFAULT_RETRY_SECONDS = 60


class Definition(NamedTuple):
    """What a person decides about a task. A field with no default is required."""

    id: Annotated[int, Field(1, Holds.INTEGER, "tsksx_id", "Id")]
    name: Annotated[str, Field(2, Holds.NAME, "tsksx_name", "Name")]
    sql: Annotated[
        str,
        Field(
            99, Holds.CODE, "tsksx_sql", "SQL",
            "It can use @tsksx_id, @tsksx_parameters, @tsksx_log_work and @tsksx_cause_run_id.",
        ),
    ]  # fmt: skip
    parameters: Annotated[
        str | None, Field(98, Holds.XML, "tsksx_parameters", "Parameters", "XML, or nothing")
    ] = None
    start_date: Annotated[
        datetime | None, Field(10, Holds.DATE, "tsksx_start_date", "From", "now", is_kept=True)
    ] = None
    end_date: Annotated[
        datetime | None, Field(11, Holds.LAST_DATE, "tsksx_end_date", "Until", "no end")
    ] = None
    repeatable: Annotated[bool, Field(4, Holds.FLAG, "tsksx_repeatable", "Repeats")] = True
    repeatable_on_error: Annotated[
        bool, Field(18, Holds.FLAG, "tsksx_repeatable_on_error", "Goes on after a failure")
    ] = True
    interval_type: Annotated[
        str | None, Field(6, Holds.UNIT, "tsksx_interval_type_chk", "Unit")
    ] = None
    interval: Annotated[int | None, Field(5, Holds.INTEGER, "tsksx_interval", "Every")] = None
    # Someone may have switched it off in an incident.
    active: Annotated[bool, Field(3, Holds.FLAG, "tsksx_active", "Switched on", is_kept=True)] = (
        True
    )
    log_work: Annotated[bool, Field(21, Holds.FLAG, "tsksx_log_work", "Logs its runs")] = True
    # A one-off's start_date, once it has run for that date.
    done: Annotated[datetime | None, Field(13, Holds.DATE, None, is_kept=True)] = None
    cron: Annotated[
        str | None,
        _added(7, Holds.CRON, "cron", "Cron", "in place of an interval: 0 8 * * MON-FRI", (0, 200)),
    ] = None
    time_zone: Annotated[
        str | None,
        _added(12, Holds.ZONE, "time_zone", "Time zone", "the server's", (0, 128)),
    ] = None
    after_id: Annotated[
        int | None, _added(8, Holds.INTEGER, "after_id", "After task", "its id")
    ] = None
    after_outcome: Annotated[
        str | None,
        _added(
            9, Holds.CHOICE, "after_outcome", "If it", "",
            choices=tuple(choice.value for choice in After),
        ),
    ] = None  # fmt: skip
    retries: Annotated[
        int | None, _added(14, Holds.INTEGER, "retries", "Retries", "none", (0, 1000))
    ] = None
    retry_seconds: Annotated[
        int | None,
        _added(15, Holds.INTEGER, "retry_seconds", "Retry after", "60 seconds", (1, 86400)),
    ] = None
    exclusive_group: Annotated[
        str | None,
        _added(
            19, Holds.TEXT, "exclusive_group", "Exclusive group",
            "none", (0, 200),
        ),
    ] = None  # fmt: skip
    max_seconds: Annotated[
        int | None,
        _added(
            20, Holds.INTEGER, "max_seconds", "Time limit",
            "in seconds", (1, 2**31 - 1),
        ),
    ] = None  # fmt: skip
    description: Annotated[
        str | None,
        _added(97, Holds.TEXT, "description", "Description", "its owner, a link", (0, 1000)),
    ] = None

    @property
    def follows(self) -> After | None:
        """None for a task that follows no other."""
        if self.after_outcome is None:
            return None if self.after_id is None else After.SUCCEEDED
        outcome = self.after_outcome.strip().lower()
        return next((choice for choice in After if choice == outcome), None)

    @property
    def attempts(self) -> int:
        return 1 + (self.retries or 0)


FIELDS: tuple[Field, ...] = tuple(
    sorted(
        hint.__metadata__[0]._replace(name=key) for key, hint in Definition.__annotations__.items()
    )
)
REQUIRED = tuple(key for key in Definition._fields if key not in Definition._field_defaults)


class Change(NamedTuple):
    """One task added (no `old`), updated, or deleted (no `new`)."""

    task_id: int
    old: Definition | None
    new: Definition | None


class Preview(NamedTuple):
    """What the scheduler would do with a task once it is written."""

    at: datetime
    # The first may be past, and then runs at once.
    slots: tuple[datetime, ...]
    halted: bool = False
    forced: bool = False
    running: bool = False
    retry_at: datetime | None = None
