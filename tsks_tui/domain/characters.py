"""Characters that act, or cannot be encoded, wherever text is sent."""

import re

# Controls, bidirectional marks and overrides, line separators and lone surrogates.
ACTIVE = "\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
ACTIVE_CHARACTER = re.compile(f"[{ACTIVE}]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def has_lone_surrogate(text: str) -> bool:
    return bool(_SURROGATE.search(text))


def folded(text: str | None) -> str:
    """The same for texts that differ only in letter case or spacing."""
    return " ".join((text or "").upper().split())
