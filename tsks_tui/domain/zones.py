"""Windows time zones, for drawing, the demo and checking a file. The server uses its own rules."""

from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache

from tsks_tui.domain.characters import folded

_MINUTE = timedelta(minutes=1)


def windows_zones() -> dict[str, str]:
    """Each zone's IANA name, by its Windows name."""
    from tzlocal.windows_tz import win_tz

    return win_tz


@cache
def zone_name(text: str) -> str | None:
    return next((name for name in windows_zones() if folded(name) == folded(text)), None)


def likely_zone(text: str) -> str | None:
    """For a city, an IANA name or a slip of the keys."""
    from difflib import get_close_matches

    city = folded(text.rpartition("/")[2].replace("_", " "))
    for name, iana in windows_zones().items():
        if folded(iana.rpartition("/")[2].replace("_", " ")) == city:
            return name
    close = get_close_matches(folded(text), map(folded, windows_zones()), 1, 0.85)
    return zone_name(close[0]) if close else None


def zone_rules(text: str | None) -> tzinfo | None:
    if not text or not (name := zone_name(text)):
        return None
    from zoneinfo import ZoneInfo

    return ZoneInfo(windows_zones()[name])


def to_zone(at: datetime, zone: tzinfo, utc_offset: timedelta) -> datetime:
    """What the zone's clock reads when the server's reads `at`."""
    return (at - utc_offset).replace(tzinfo=UTC).astimezone(zone).replace(tzinfo=None, fold=0)


def to_server(wall: datetime, zone: tzinfo | None, utc_offset: timedelta) -> datetime:
    """When the zone's clock first reads `wall`, or jumps past it."""
    # People write 9999-12-31 for never, and moving that could overflow.
    if zone is None or wall.year == datetime.max.year:
        return wall
    at = wall - (zone.utcoffset(wall) or timedelta()) + utc_offset
    while to_zone(at - _MINUTE, zone, utc_offset) >= wall:
        at -= _MINUTE
    return at
