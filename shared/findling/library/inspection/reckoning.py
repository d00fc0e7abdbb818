"""From what a verifier tells, which may be nothing, to a fate for all that was proposed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from findling.shared.arrays import Floats
from findling.shared.fates import HOPEFUL, SAME_PLACE, Fate, Places, Verdict, in_place
from findling.shared.geometry import box_overlaps, project, scale_and_angle
from findling.shared.negatives import is_negative
from findling.shared.products import Detections, Hypotheses, RunnerUp
from findling.shared.query import Query

REJECTED = 5  # How many of the rejected are explained in full,
SUREST, LEAST_SURE = 5, 25  # and how many of the reported, if there are more.


def all_fates(
    told: Sequence[Fate], hypotheses: Hypotheses, detections: Detections, size: tuple[int, int], query: Query
) -> list[Fate]:
    """The detections' fates, in their order, then one for each other object and place."""
    accepted = [fate for fate in told if fate.verdict is Verdict.REPORTED]
    reported = list(_of_detections(detections, accepted))
    places = Places(reported)
    rest = (
        _ruled_out(fate, reported, query) if fate.verdict is Verdict.REPORTED else fate
        for fate in told
        if places.admit(fate, if_better=True)
    )
    return [*reported, *rest, *_untold(hypotheses, places, size, query)]


def leading(fates: Sequence[Fate], query: Query) -> tuple[list[Fate], list[Fate]]:
    """Those to explain in full, and the others."""
    reported = [fate for fate in fates if fate.verdict is Verdict.REPORTED]
    asked = [
        f
        for f in fates
        if f.verdict is not Verdict.REPORTED and (not query.objects or f.object in query.objects)
    ]
    best = sorted(asked, key=lambda fate: (not _reaches_region(fate, query), _dullness(fate)))[:REJECTED]
    shown = dict.fromkeys([*reported[:SUREST], *reported[-LEAST_SURE:], *best])
    return [_in_full(fate, fates) for fate in shown], [fate for fate in fates if fate not in shown]


def _reaches_region(fate: Fate, query: Query) -> bool:
    return bool(query.allows_centre(np.array([fate.box.center]), min(fate.box[2:]) / 2)[0])


def _dullness(fate: Fate) -> int:
    """What was tried and has some score comes first, then what the query kept from being tried."""
    if fate.transform is None:
        return 1 if fate.verdict is Verdict.UNWANTED else 3
    # A duplicate matters only if it might have been reported, as a copy that touches another might.
    return 0 if fate.score >= (0.5 if fate.verdict is Verdict.DUPLICATE else HOPEFUL) else 2


def _in_full(fate: Fate, fates: Sequence[Fate]) -> Fate:
    clues = fate.weigh() if fate.weigh else fate.clues
    return replace(fate, clues=clues, runner_up=fate.runner_up or _runner_up(fate, fates))


def _of_detections(detections: Detections, accepted: Sequence[Fate]) -> Iterator[Fate]:
    """Each with the details that the verifier told of it, if any."""
    boxes = np.array([fate.box for fate in accepted]).reshape(-1, 4)
    names = np.array([fate.object for fate in accepted], np.str_)
    for one in detections:
        overlaps = box_overlaps(np.array([one.box]), boxes)[0] * (names == one.object)
        if overlaps.max(initial=0) < SAME_PLACE:
            yield Fate.of(one, Verdict.REPORTED, "the verifier accepted it")
        else:
            own = accepted[overlaps.argmax()]
            details = {
                name: getattr(own, name) for name in ("round", "threshold", "clues", "weigh", "agreement")
            }
            yield Fate.of(one, own.verdict, own.reason, **details)


def _ruled_out(fate: Fate, reported: Sequence[Fate], query: Query) -> Fate:
    """The fate of what the verifier accepted, and the pipeline did not report."""
    if is_negative(fate.object):
        return fate.after(Verdict.UNWANTED, "it is a negative, which is never reported")
    if objection := next(_objections(fate, fate.transform, query), None):
        return fate.after(Verdict.UNWANTED, objection)
    if query.most == len(reported) and fate.score <= reported[-1].score:
        return fate.after(Verdict.UNWANTED, f"only the best {query.most} were asked for")
    # On another showing of the scene, such as a flipped one.
    if winners := in_place(fate.box, reported, 0.01):
        return fate.lost_to(winners[0])
    return fate.after(Verdict.UNWANTED, "the query rules it out")


def _objections(fate: Fate, transform: Floats | None, query: Query) -> Iterator[str]:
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


def _untold(hypotheses: Hypotheses, places: Places, size: tuple[int, int], query: Query) -> Iterator[Fate]:
    """A fate for each place of which the verifier says nothing."""
    for one in sorted(hypotheses, key=lambda one: -one.score):
        box, proposed = one.box.clipped(*size), f"{one.engine} proposed it with this score"
        fate = Fate(
            one.object, box, one.score, Verdict.LOST, f"{proposed}, and the verifier kept nothing there"
        )
        if box.width * box.height and places.admit(fate):
            # Its transform is from the view as it was enrolled, which tells the angle and not the scale.
            objection = next(_objections(fate, one.transform, replace(query, scale=None)), None)
            yield fate.after(Verdict.UNWANTED, f"{proposed}, but {objection}") if objection else fate


def _runner_up(fate: Fate, fates: Sequence[Fate]) -> RunnerUp | None:
    """Of the other objects in its place, the one that came farthest."""
    rivals = [one for one in fates if one.object != fate.object and one.view and one.score >= HOPEFUL]
    best = min(in_place(fate.box, rivals), key=rivals.index, default=None)
    return RunnerUp(best.object, best.score) if best else None
