"""What to try next."""

from collections.abc import Iterator, Sequence

from findling.shared.fates import Fate, Verdict
from findling.shared.query import Query

NEAR_MISS = 0.1  # From this score, a lower threshold is worth a thought.
MOST_NAMES = 8


def advise(
    candidates: Sequence[Fate], others: Sequence[Fate], objects: Sequence[str], query: Query
) -> Iterator[str]:
    """`objects` are those that were looked for."""
    considered = {fate.object for fate in (*candidates, *others)}
    found = any(fate.verdict is Verdict.REPORTED for fate in candidates)
    if not considered.intersection(objects):
        yield "Nothing was proposed: no part of the scene has the pattern or the colours of a view."
    elif unseen := [name for name in objects if name not in considered]:
        more = f" and {len(unseen) - MOST_NAMES} more" if len(unseen) > MOST_NAMES else ""
        yield f"Never proposed: {', '.join(unseen[:MOST_NAMES])}{more}."
    near_misses = [
        f for f in candidates if f.verdict is Verdict.WEAK and f.score >= NEAR_MISS and f.threshold
    ]
    if near := next((fate for fate in near_misses if fate.score < (fate.threshold or 0)), None):
        yield f"If the {near.object} at {near.score:.2f} is right, add it as a view, or lower --min-score."
    if beaten := next((f for f in candidates if f.verdict is Verdict.BEATEN and f.score > 0.5), None):
        yield f"If the beaten {beaten.object} is right, add a view that shows how it differs from the winner."
    if not found and not any(fate.verdict is Verdict.UNWANTED and fate.view for fate in candidates):
        yield from _when_nothing_fits(query)
    if others and len(objects) > 1 and not (query.objects or query.region):
        yield "To ask about one object or one place, add --object NAME or --region X,Y,W,H."


def _when_nothing_fits(query: Query) -> Iterator[str]:
    yield "If the object is there, add a view from the same side and at about the same size, cut close."
    if query.region or query.scale or query.angle:
        yield "Try without --region, --scale and --angle, which limit the search."
    if not query.mirror:
        yield "If it may be mirrored, try --mirror."
    if not query.ignore_colour:
        yield "If its colours or its light differ, try --ignore-colour."
