"""From what a verifier tells, which may be nothing, to a fate for all that was proposed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from findling.shared.arrays import Floats
from findling.shared.fates import HOPEFUL, Fate, Verdict, in_place
from findling.shared.geometry import Box, project, scale_and_angle
from findling.shared.negatives import is_negative
from findling.shared.products import Detection, Detections, Hypotheses, Hypothesis, RunnerUp
from findling.shared.query import Query

REJECTED = 5  # How many of the rejected are explained in full.


def all_fates(
    told: Sequence[Fate], hypotheses: Hypotheses, detections: Detections, size: tuple[int, int], query: Query
) -> list[Fate]:
    """The detections' fates, in their order, then the rest."""
    rest = list(told)
    fates = [_claim(detection, rest) for detection in detections]
    fates += [_ruled_out(one, query) if one.verdict is Verdict.REPORTED else one for one in rest]
    return [*fates, *_untold(hypotheses, fates, size, query)]


def leading(fates: Sequence[Fate], query: Query) -> tuple[tuple[Fate, ...], tuple[Fate, ...]]:
    """Those to explain in full, and the others."""
    rejected = [fate for fate in fates if fate.verdict is not Verdict.REPORTED]
    asked = [fate for fate in rejected if not query.objects or fate.object in query.objects]
    best = sorted(asked, key=lambda fate: (not fate.concerns(query), _dullness(fate)))[:REJECTED]
    reported = [fate for fate in fates if fate.verdict is Verdict.REPORTED]
    rivalled = (
        replace(fate, runner_up=fate.runner_up or _runner_up(fate, fates)) for fate in reported + best
    )
    return tuple(rivalled), tuple(fate for fate in rejected if fate not in best)


def _dullness(fate: Fate) -> int:
    """What was tried and has some score comes first, then what the query kept from being tried."""
    if fate.transform is None:
        return 1 if fate.verdict is Verdict.UNWANTED else 3
    return 0 if fate.score >= HOPEFUL else 2


def _claim(detection: Detection, told: list[Fate]) -> Fate:
    """The detection's fate, with the details of the one that it takes out of `told`."""
    same = detection.object, Verdict.REPORTED
    passed = [fate for fate in told if (fate.object, fate.verdict) == same]
    if not (near := in_place(detection.box, passed)):
        return Fate.of(detection, Verdict.REPORTED, "the verifier accepted it")
    told.remove(own := near[0])
    details = {name: getattr(own, name) for name in ("round", "threshold", "clues", "agreement")}
    return Fate.of(detection, own.verdict, own.reason, **details)


def _ruled_out(fate: Fate, query: Query) -> Fate:
    """The fate of what the verifier accepted, and the pipeline did not report."""
    last = f"only the best {query.most} were asked for" if query.most else "the query rules it out"
    reason = next(_objections(fate, fate.transform, query), last)
    return replace(fate, verdict=Verdict.UNWANTED, reason=reason)


def _objections(fate: Fate, transform: Floats | None, query: Query) -> Iterator[str]:
    if is_negative(fate.object):
        yield "it is a negative, which is never reported"
    if query.objects and fate.object not in query.objects:
        yield "only other objects were asked for"
    if not query.allows_centre(np.array([fate.box.center]))[0]:
        yield "its centre is outside the region that was asked for"
    if transform is not None and (determinant := np.linalg.det(transform)):
        unflipped = transform * [np.sign(determinant), 1, 1]
        scale, angle = scale_and_angle(
            unflipped, project(np.linalg.inv(unflipped), np.array([fate.box.center]))[0]
        )
        if not replace(query, angle=None).allows_pose(scale, angle):
            yield f"its scale, {scale:.2f}, is outside the range that was asked for"
        if not replace(query, scale=None).allows_pose(scale, angle):
            yield f"its angle, {round(float(angle))} degrees, is outside the range that was asked for"


def _untold(
    hypotheses: Hypotheses, fates: Sequence[Fate], size: tuple[int, int], query: Query
) -> Iterator[Fate]:
    """A fate for each place of which the verifier says nothing."""
    known: dict[str, list[Fate]] = {}
    for fate in fates:
        known.setdefault(fate.object, []).append(fate)
    for hypothesis in sorted(hypotheses, key=lambda hypothesis: -hypothesis.score):
        box, own = hypothesis.box.clipped(*size), known.setdefault(hypothesis.object, [])
        if box.width * box.height and not in_place(box, own):
            own.append(_unverified(hypothesis, box, query))
            yield own[-1]


def _unverified(hypothesis: Hypothesis, box: Box, query: Query) -> Fate:
    proposed = f"{hypothesis.engine} proposed it with this score"
    fate = Fate(
        hypothesis.object,
        box,
        hypothesis.score,
        Verdict.LOST,
        f"{proposed}, and the verifier kept nothing there",
    )
    # Its transform is from the view as it was enrolled, which tells the angle and not the scale.
    if objection := next(_objections(fate, hypothesis.transform, replace(query, scale=None)), None):
        return replace(fate, verdict=Verdict.UNWANTED, reason=f"{proposed}, but {objection}")
    return fate


def _runner_up(fate: Fate, fates: Sequence[Fate]) -> RunnerUp | None:
    """Of the other objects in its place, the one that came farthest."""
    rivals = [one for one in fates if one.object != fate.object and one.transform is not None]
    best = min(in_place(fate.box, rivals), key=rivals.index, default=None)
    return RunnerUp(best.object, best.score) if best else None
