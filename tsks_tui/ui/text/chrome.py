"""The header, and the notices above the footer."""

from tsks_tui.diagnosis.verdicts import Diagnosis, Severity
from tsks_tui.display import styles, words
from tsks_tui.domain.records import Installation
from tsks_tui.ui.context import Context
from tsks_tui.ui.text.lines import Line, Span, line, line_width, paragraph

PROMPT: Line = ((" / ", "bold"),)
_TABS_WIDTH = 50
_ROOM_FOR_CLOCK = 24


def _title(context: Context) -> Line:
    snapshot, profile = context.diagnosis.snapshot, context.profile
    spans: list[Span] = [(" tsks ", "bold reverse")]
    if context.source.simulated:
        spans.append((" DEMO, simulated ", "bold reverse magenta"))
    elif label := profile.label or profile.name:
        spans.append((f" {label} ", f"bold reverse {profile.colour or 'blue'}"))
    spans += [(f" {snapshot.database}", "bold"), (f" on {snapshot.server}", "")]
    if context.source.read_only:
        spans.append((" read-only", "cyan"))
    if snapshot.installation is not Installation.NATIVE:
        spans.append((f" {snapshot.installation}", "dim"))
    return tuple(spans)


def title(context: Context, width: int) -> Line:
    return line(width - 1, *_title(context))


def freshness(context: Context, width: int) -> list[Line]:
    age = words.duration(context.age)
    if context.feed.paused:
        return [line(width, (f" PAUSED: data is {age} old ", "bold reverse yellow"))]
    if context.is_stale:
        return [line(width, (f" STALE: data is {age} old ", "bold reverse red"))]
    pace = f" · every {context.feed.interval:g}s" if context.feed.interval != 1 else ""
    text = f"data {age} old{pace} "
    if line_width(_title(context)) + len(pace) + _ROOM_FOR_CLOCK < width:
        text = f"{context.diagnosis.snapshot.taken_at:%H:%M:%S} · {text}"
    return [line(width, (text, "dim"))]


def trouble(context: Context, width: int) -> list[Line]:
    reading, key = context.reading, context.keys
    if context.feed.paused or not context.is_stale:
        return []
    gave_up = f"Not trying again until you press {key['refresh']}."
    # On a line of its own, since a driver's text can be long enough to be cut.
    return [
        *paragraph(reading.trouble or "The server has not answered.", width, "bold red", 3),
        *paragraph(
            f"Writes are off. {gave_up if reading.gave_up else 'Still trying.'}",
            width,
            "bold red",
            2,
        ),
    ]


def health(context: Context, width: int) -> list[Line]:
    spans = _health(context.diagnosis) if context.is_live else [("health unknown ", "magenta")]
    counts = _counts(context.diagnosis)
    if _TABS_WIDTH + line_width((*counts, *spans)) < width:
        spans = [*counts, *spans]
    return [line(width, *spans)]


def _counts(diagnosis: Diagnosis) -> list[Span]:
    readers = diagnosis.snapshot.broker.max_readers
    busy = diagnosis.busy_readers
    tasks = words.count(len(diagnosis.statuses), "task")
    return [(f"{tasks} · {busy} of {'?' if readers is None else readers} readers busy · ", "dim")]


def _health(diagnosis: Diagnosis) -> list[Span]:
    if diagnosis.stoppage:
        finding = diagnosis.stoppage.finding
        word = "paused" if diagnosis.stoppage.is_pause else "STOPPED"
        return [(f"● scheduler {word} ", f"bold {styles.SEVERITY[finding.severity]}")]
    if diagnosis.snapshot.broker.queue_enabled is None or "heartbeat" in diagnosis.snapshot.unread:
        return [("● scheduler unknown ", styles.SEVERITY[Severity.UNKNOWN])]
    if severity := diagnosis.severity:
        findings = words.count(len(diagnosis.findings), "finding")
        return [("scheduler on · ", ""), (f"▲ {findings} ", f"bold {styles.SEVERITY[severity]}")]
    return [("● scheduler on, all well ", "green")]


def notices(context: Context, width: int, height: int) -> list[Line]:
    said, keys, limit = context.notices, context.keys, max(1, min(5, height // 5))
    lines = []
    if said.failures:
        failure, more = said.failures[-1], len(said.failures) - 1
        hint = f"{keys['back']} dismisses this, {keys['messages']} shows all messages"
        hint += f"; {words.count(more, 'earlier failure')} too" if more else ""
        lines += [
            *paragraph(failure.text, width, failure.style, limit),
            *paragraph(hint, width, "dim", 1),
        ]
    if passing := said.passing:
        lines += paragraph(passing.text, width, passing.style, limit)
    return lines
