"""The one table of task fields. Reading, writing, the task file and its diff all follow it."""

from datetime import datetime
from enum import Enum, auto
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


class Definition(NamedTuple):
    """What a person decides about a task. A field with no default is required."""

    id: Annotated[int, Field(1, Holds.INTEGER, "tsksx_id", "Id")]
    name: Annotated[str, Field(2, Holds.NAME, "tsksx_name", "Name")]
    sql: Annotated[
        str,
        Field(
            99, Holds.CODE, "tsksx_sql", "SQL",
            "It can use @tsksx_id, @tsksx_parameters and @tsksx_log_work.",
        ),
    ]  # fmt: skip
    parameters: Annotated[
        str | None, Field(98, Holds.XML, "tsksx_parameters", "Parameters", "XML, or nothing")
    ] = None
    start_date: Annotated[
        datetime | None, Field(7, Holds.DATE, "tsksx_start_date", "From", "now", is_kept=True)
    ] = None
    end_date: Annotated[
        datetime | None, Field(8, Holds.LAST_DATE, "tsksx_end_date", "Until", "no end")
    ] = None
    repeatable: Annotated[bool, Field(4, Holds.FLAG, "tsksx_repeatable", "Repeats")] = True
    repeatable_on_error: Annotated[
        bool, Field(10, Holds.FLAG, "tsksx_repeatable_on_error", "Goes on after a failure")
    ] = True
    interval_type: Annotated[
        str | None, Field(6, Holds.UNIT, "tsksx_interval_type_chk", "Unit")
    ] = None
    interval: Annotated[int | None, Field(5, Holds.INTEGER, "tsksx_interval", "Every")] = None
    # Someone may have switched it off in an incident.
    active: Annotated[bool, Field(3, Holds.FLAG, "tsksx_active", "Switched on", is_kept=True)] = (
        True
    )
    log_work: Annotated[bool, Field(11, Holds.FLAG, "tsksx_log_work", "Logs its runs")] = True
    # A one-off's start_date, once it has run for that date.
    done: Annotated[datetime | None, Field(9, Holds.DATE, None, is_kept=True)] = None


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
