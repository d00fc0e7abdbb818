"""The keywords that narrow a search, which `find`, `find_all` and `submit` share."""

from collections.abc import Iterable, Sequence
from typing import Any, TypedDict

from findling.library.versions import checked_name
from findling.shared.errors import InputError
from findling.shared.geometry import Box
from findling.shared.query import Query


class Wishes(TypedDict, total=False):
    """None, like a keyword that is left out, asks for nothing."""

    min_score: float | None
    """Report from this score up, in place of the default threshold."""
    region: Sequence[float] | None
    """X, y, width and height of where an object's centre lies."""
    scale: float | Sequence[float] | None
    """The least and the greatest scale, or the only one, which makes the fit rigid."""
    angle: float | Sequence[float] | None
    """Degrees, counter-clockwise from the first to the second, or the only angle."""
    objects: str | Iterable[str] | None
    """Report only this object, or these."""
    most: int | None
    """Report only the best so many."""
    mirror: bool | None
    """Also find mirror images."""
    ignore_colour: bool | None
    """Go by shape and texture alone, whether light on dark or dark on light."""


def query_of(wishes: Wishes) -> Query:
    if unknown := sorted(wishes.keys() - Wishes.__optional_keys__):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    region, objects = wishes.get("region"), wishes.get("objects")
    names = [objects] if isinstance(objects, str) else () if objects is None else objects
    return Query(
        min_score=wishes.get("min_score"),
        region=None if region is None else Box(*_numbers(region, 4, "a region is x, y, width and height")),
        scale=_range("a scale", wishes.get("scale")),
        angle=_range("an angle", wishes.get("angle")),
        objects=tuple(sorted({checked_name("an object", name) for name in names})),
        most=wishes.get("most"),
        mirror=bool(wishes.get("mirror")),
        ignore_colour=bool(wishes.get("ignore_colour")),
    )


def _range(kind: str, given: float | Sequence[float] | None) -> tuple[float, float] | None:
    if given is None:
        return None
    ends = given if isinstance(given, Iterable) else (given, given)
    low, high = _numbers(ends, 2, f"{kind} is a number or a pair of them")
    return low, high


def _numbers(given: Any, count: int, rule: str) -> list[float]:
    try:
        numbers = [] if isinstance(given, str) else list(map(float, given))
    except (TypeError, ValueError):
        numbers = []
    if len(numbers) != count:
        raise InputError(f"{rule}, not {given!r}")
    return numbers
