"""From hypotheses about sketches to detections."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from findling.shared.arrays import Floats, Ints
from findling.shared.context import Context, batches
from findling.shared.fates import Fate, by_threshold
from findling.shared.geometry import Box, project, rotation, scale_and_angle, scaling, translation
from findling.shared.model import Model
from findling.shared.notes import FATES
from findling.shared.placing import placed_detection, shared_part
from findling.shared.products import Detection, Detections, Hypotheses, Scene
from findling.shared.query import Query
from findling.shared.scoring import probability
from findling.verification.pyramid import Pyramid, build_pyramid
from findling.verification.sketches.judging import evidence_of, odds_of
from findling.verification.sketches.strokes import Strokes, has_sketches
from findling.verification.sketches.tracing import refitted, trace

LONG_SHOTS = (80, 40, 40)  # How many unlikely candidates outlive each round, beside all the likely ones.
LIKELY = -2.0  # Log-odds.
BATCH = 48
SAME_PLACE = 0.5  # Two boxes are one instance when this much of the smaller lies in the other.
ROUGH = 1.2, 12.0  # A sketch's scale and degrees are not known more closely than this.

Verify: TypeAlias = Callable[[Scene, Hypotheses, Model, Context], Detections]


class Traced(NamedTuple):
    rows: Ints
    poses: Floats
    evidence: Floats


def with_sketches(
    verify: Verify, threshold: float, scene: Scene, hypotheses: Hypotheses, model: Model, context: Context
) -> Detections:
    """What `verify` makes of the hypotheses about photos, and the sketches that are found elsewhere."""
    if not has_sketches(model.arrays):
        return verify(scene, hypotheses, model, context)
    strokes, photographed = model.opened(Strokes), np.ravel(model.arrays.get("names", ())).tolist()
    drawn, rest = (
        list(_starts(hypotheses, strokes)),
        (one for one in hypotheses if one.view not in strokes.rows),
    )
    theirs = tuple(one for one in rest if one.object in photographed or one.object not in strokes.objects)
    found = verify(scene, theirs, model, context) if photographed or theirs else ()
    candidates = _one_per_place(_detections(drawn, strokes, scene, context), found)
    least = threshold if context.query.min_score is None else context.query.min_score
    context.answer(
        FATES, lambda: [Fate.of(d, *by_threshold(d.score, least), threshold=least) for d in candidates]
    )
    return tuple(
        sorted([*found, *(one for one in candidates if one.score >= least)], key=lambda one: -one.score)
    )


def _starts(hypotheses: Hypotheses, strokes: Strokes) -> Iterator[tuple[int, Floats]]:
    """Each sketch's row and affine pose. A hypothesis with just a box gets its object's sketches, upright."""
    for one in hypotheses:
        if one.transform is None:
            for row in (row for row, object in enumerate(strokes.objects) if object == one.object):
                yield row, translation(*one.box[:2]) @ scaling(*one.box[2:] / strokes.sizes[row])
        elif one.view in strokes.rows and abs(one.transform[2, 2]) > 1e-9:
            yield strokes.rows[one.view], np.vstack([one.transform[:2] / one.transform[2, 2], [0, 0, 1]])


def _detections(
    starts: Sequence[tuple[int, Floats]], strokes: Strokes, scene: Scene, context: Context
) -> Iterator[Detection]:
    """Best first, and several for a place."""
    if not (sound := [(row, pose) for row, pose in starts if _is_sound(pose)]):
        return
    rows, poses = (np.array(column) for column in zip(*sound, strict=True))
    traced = _rounds(build_pyramid(scene), strokes, rows, poses, context)
    context.note("sketches", traced)
    for row, pose, score in zip(
        traced.rows, traced.poses, probability(odds_of(traced.evidence)), strict=True
    ):
        if _is_sound(pose) and (one := _detection(strokes, row, pose, float(score), scene, context.query)):
            yield one


def _is_sound(pose: Floats) -> bool:
    return bool(np.abs(pose).max() < 1e6 and np.linalg.det(pose) > 1e-4)


def _rounds(scene: Pyramid, strokes: Strokes, rows: Ints, poses: Floats, context: Context) -> Traced:
    """Trace, judge and refit, with fewer candidates each time."""

    def work(part: slice) -> tuple[Floats, Floats]:
        traced = trace(scene, strokes, rows[part], poses[part])
        return evidence_of(traced, strokes, rows[part]), refitted(traced, strokes, rows[part])

    for long_shots in LONG_SHOTS:
        evidence, moved = map(
            np.concatenate, zip(*context.spread(work, batches(len(rows), BATCH)), strict=True)
        )
        odds = odds_of(evidence)
        kept = np.argsort(-odds, kind="stable")[: np.count_nonzero(odds > LIKELY) + long_shots]
        rows, poses, evidence = rows[kept], moved[kept], evidence[kept]
    return Traced(rows, poses, evidence)


def _detection(
    strokes: Strokes, row: int, pose: Floats, score: float, scene: Scene, query: Query
) -> Detection | None:
    pose, shape = _as_asked(pose, strokes.placements[row], strokes.sizes[row] / 2, query), strokes.mask(row)
    one = placed_detection(
        strokes.objects[row],
        strokes.names[row],
        score,
        shape=shape,
        placement=strokes.placements[row],
        pose=pose,
        box=Box.around(project(pose, strokes.points[row])),
        scene_size=scene.size,
    )
    return one and replace(one, silhouette=one.mask)


def _as_asked(pose: Floats, placement: Floats, middle: Floats, query: Query) -> Floats:
    """The pose, moved into the query's ranges if it is roughly in them."""
    scale, angle = scale_and_angle(pose @ placement, np.zeros(2))
    if not query.allows_pose(scale, angle, ROUGH):
        return pose
    zoom, turn = float(np.clip(scale, *query.scale) / scale) if query.scale else 1, 0.0
    if query.angle and not replace(query, scale=None).allows_pose(scale, angle, (1, 0)):
        turn = min(((end - float(angle) + 180) % 360 - 180 for end in query.angle), key=abs)
    centre = project(pose, middle[None])[0]
    return translation(*centre) @ rotation(turn) @ scaling(zoom, zoom) @ translation(*-centre) @ pose


def _one_per_place(candidates: Iterator[Detection], photographed: Detections) -> list[Detection]:
    kept: list[Detection] = []
    for one in candidates:
        known = (other for other in photographed if other.object == one.object)
        if not any(_same_instance(one, other) for other in (*known, *kept)):
            kept.append(one)
    return kept


def _same_instance(a: Detection, b: Detection) -> bool:
    """A thing may lie within another of a different kind, as a wheel does in a car."""
    areas = sorted(one.box.width * one.box.height for one in (a, b))
    return shared_part(a.box, b.box) > SAME_PLACE and (a.object == b.object or 2 * areas[0] > areas[1])
