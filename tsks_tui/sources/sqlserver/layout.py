"""Which kind of installation a database has, and the T-SQL that differs between the kinds."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from tsks_tui.domain.fields import FIELDS
from tsks_tui.domain.records import SCHEMA_VERSION, SQL_PREVIEW, Installation
from tsks_tui.domain.tsql import quote_name
from tsks_tui.sources.sqlserver.statements import read_sql, without_comments

_INTEGERS = ("int", "bigint", "smallint", "numeric", "decimal")
_DATES = ("datetime", "datetime2", "smalldatetime", "datetimeoffset", "date")
_LINE_IS_WITHIN = (
    "f.tskft_log_through_id IS NULL "
    "OR x.tsklg_id <= f.tskft_log_through_id AND x.tsklg_date <= f.tskft_log_through_date"
)


def part(name: str, **gaps: str) -> str:
    return without_comments(read_sql(f"monitor/parts/{name}")).strip().format(**gaps)


def _code(handle: str, first_byte: str, last_byte: str) -> str:
    return part("code", handle=handle, first_byte=first_byte, last_byte=last_byte)


class Layout(NamedTuple):
    """The defaults describe a scheduler that tsks installed."""

    database: str
    installation: Installation = Installation.NATIVE
    schema_version: int = SCHEMA_VERSION
    # The files in monitor/poll that read the tasks, in the order in which they must be read.
    task_sections: tuple[str, ...] = ("runs", "locks", "sessions", "tasks", "heartbeat", "faults")
    run_guard: str = "guard_run"
    clock: str = "tsks.fn_Now()"
    newest_run: str = "(SELECT COALESCE(MAX(tskrn_id), 0) FROM tsks.tskrn_task_run WITH (NOLOCK))"
    last_slot: str = (
        "(SELECT tskst_last_slot FROM tsks.tskst_task_state AS s WITH (NOLOCK) "
        "WHERE s.tsksx_id = t.tsksx_id)"
    )
    parameters_type: str = "xml"
    # Whether the task table has more than the article's columns.
    has_added_fields: bool = True
    # A batch may have 2,100 parameters.
    rows_per_write: int = 2000 // len(FIELDS)
    # How much of a reader's whole batch is needed to tell its task.
    batch_chars: int = 0
    log_key: str = "tsklg_id"
    log_date: str = "tsklg_date"
    log_is_error: str = "tsklg_error = 1"
    # Written so that the index on the date serves, and not the key.
    log_is_recent: str = (
        "written >= @since AND id >= (SELECT MIN(tsklg_id + 0) "
        "FROM tsks.tsklg_task_scheduler_log WITH (NOLOCK) "
        "WHERE tsklg_routine IN (0, 1) AND tsklg_date >= @since)"
    )
    log_former_name: str = part("former_name", is_within=_LINE_IS_WITHIN)
    # False where reading the newest lines would scan the whole log.
    log_is_cheap: bool = True

    @property
    def gaps(self) -> dict[str, object]:
        """What fills each {gap} in sql/monitor that depends only on the installation."""
        any_handle = "COALESCE(r.sql_handle, c.most_recent_sql_handle)"
        return self._asdict() | {
            "lines": part(
                "lines",
                log_key=self.log_key,
                log_date=self.log_date,
                former_name=self.log_former_name,
            ),
            "tasks": part("tasks"),
            "revision": part("revision"),
            "start_now": f"CAST({self.clock} AS datetime2(0))",
            "former_name_of_run": part(
                "former_name", is_within="x.tskrn_id <= f.tskft_run_through_id"
            ),
            "former_name_of_skip": part(
                "former_name", is_within="x.tsksk_id <= f.tskft_skip_through_id"
            ),
            "code": _code(
                f"CASE WHEN @with_code = 1 THEN {any_handle} END",
                "r.statement_start_offset",
                "r.statement_end_offset",
            ),
            "one_code": _code("@handle", "@first_byte", "@last_byte"),
        }


def is_native(log_columns: Sequence[Any]) -> bool:
    """A login may be unable to see our other tables, but it can see this column."""
    return any(column.name == "tsklg_routine" for column in log_columns)


def original_layout(database: str, log_columns: Sequence[Any] = ()) -> Layout:
    dates = [quote_name(column.name) for column in log_columns if column.type in _DATES]
    keys = [
        column
        for column in log_columns
        if column.type in _INTEGERS
        and column.name.lower() != "tsksx_id"
        and (column.is_identity or column.leads_primary_key)
    ]
    numbering = f"ROW_NUMBER() OVER (ORDER BY {dates[0] if dates else '(SELECT NULL)'})"
    return Layout(
        database,
        Installation.ORIGINAL,
        task_sections=("sessions", "original_tasks"),
        run_guard="original_guard_run",
        clock="SYSDATETIMEOFFSET()",
        has_added_fields=False,
        newest_run="NULL",
        last_slot="CAST(tsksx_last_run_date AS datetime2(0))",
        # It may keep them in a text column; SQL Server converts text to xml by itself.
        parameters_type="nvarchar(max)",
        # Its triggers may expect one row at a time.
        rows_per_write=1,
        batch_chars=SQL_PREVIEW + 500,
        log_key=quote_name(keys[0].name) if keys else numbering,
        log_date=f"CAST({dates[0] if dates else 'NULL'} AS datetime2(3))",
        log_is_error="CAST(tsklg_error AS bit) = 1",
        log_is_recent="(written >= @since OR written IS NULL)",
        log_former_name="CAST(NULL AS nvarchar(200))",
        log_is_cheap=bool(keys and keys[0].leads_index),
    )


def among(task_ids: Collection[int] | None) -> str:
    if task_ids is None:
        return "1 = 1"
    return f"tsksx_id IN ({', '.join(str(int(i)) for i in task_ids) or 'NULL'})"
