"""Negatives: look-alikes that are enrolled so that they are never reported.

To the stages, a negative is one more object, under a name that no other can have. It wins the places
that it fits best, and the query then drops what it won.
"""

from collections.abc import Iterable

# It reads well in an explanation, and nobody types its last character.
_MARK = " (negative)\N{WORD JOINER}"


def known_as(object: str, negative: bool) -> str:
    """What the stages call an object, or the negative of that name."""
    return object + _MARK if negative else object


def is_negative(name: str) -> bool:
    return name.endswith(_MARK)


def reported(names: Iterable[str]) -> tuple[str, ...]:
    """Those that a detection can have, sorted."""
    return tuple(sorted({name for name in names if not is_negative(name)}))
