"""Verification "none": the engines' hypotheses as detections, without a look at the scene."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from findling.shared.arrays import Array
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.fates import Fate, Verdict, by_threshold, by_winner
from findling.shared.geometry import Box, scaling, translation
from findling.shared.layout import Layout, placements, raw, texts
from findling.shared.model import Model
from findling.shared.notes import FATES
from findling.shared.placing import placed_detection, shared_part
from findling.shared.products import Detection, Detections, Hypotheses, Hypothesis, Scene
from findling.shared.stages import Product
from findling.shared.views import EnrolledView


@dataclass(frozen=True)
class Unverified:
    """Keeps the best of the hypotheses that overlap. Scores are the engines' own, and only rank."""

    version: ClassVar[str] = "1"
    reads: ClassVar[tuple[Product, ...]] = ("scene", "hypotheses")
    learns_from: ClassVar[tuple[Product, ...]] = ()
    takes_sketches: ClassVar[bool] = True

    min_score: float = 0.8
    """The threshold, unless the query has one."""
    max_overlap: float = 0.5
    """Boxes that share more of the smaller one are one instance. Less merges touching copies."""

    def __post_init__(self) -> None:
        if not (0 <= self.min_score <= 1 and 0 <= self.max_overlap <= 1):
            raise InputError("min_score and max_overlap must be from 0 to 1")

    def compile(self, views: Sequence[EnrolledView], context: Context) -> Model:
        bare = [enrolled.view for enrolled in views]
        columns = ("key", "object", "name", "placement")
        table = {column: np.array([getattr(view, column) for view in bare]) for column in columns}
        return Model(table | {f"mask {row}": view.mask for row, view in enumerate(bare)})

    def verify(self, scene: Scene, hypotheses: Hypotheses, model: Model, context: Context) -> Detections:
        threshold = self.min_score if context.query.min_score is None else context.query.min_score
        kept: list[Detection] = []
        for hypothesis in sorted(hypotheses, key=lambda hypothesis: -hypothesis.score):
            context.checkpoint()
            if hypothesis.score < threshold or any(self._coincide(hypothesis.box, one.box) for one in kept):
                continue
            if detection := _detection(hypothesis, model, scene.size):
                kept.append(detection)
        context.answer(FATES, lambda: self._fates(hypotheses, kept, threshold, model, scene.size))
        return tuple(kept)

    def _fates(
        self,
        hypotheses: Hypotheses,
        kept: Sequence[Detection],
        threshold: float,
        model: Model,
        size: tuple[int, int],
    ) -> Iterator[Fate]:
        for hypothesis in sorted(hypotheses, key=lambda hypothesis: -hypothesis.score):
            if (one := _detection(hypothesis, model, size)) is None:
                continue
            verdict, reason = by_threshold(one.score, threshold)
            winner = next((other for other in kept if self._coincide(hypothesis.box, other.box)), None)
            if (
                verdict is Verdict.REPORTED
                and winner
                and (winner.object, winner.box) != (one.object, one.box)
            ):
                verdict, reason = by_winner(one.object, winner.object)
            yield Fate.of(one, verdict, reason, threshold=threshold)

    def _coincide(self, a: Box, b: Box) -> bool:
        """By the smaller box and not the union, since engines also propose parts of an object."""
        return shared_part(a, b) > self.max_overlap


def _rows(arrays: Mapping[str, Array]) -> dict[tuple[str, str | None], int]:
    """Each view's row by its object and key. A hypothesis that names no view gets one of its object's."""
    columns = {column: texts("views") for column in ("key", "object", "name")}
    Layout(columns | {"placement": placements("views")}).checked(arrays)
    for row in range(len(arrays["key"])):
        Layout({f"mask {row}": raw(np.bool_, "rows", "columns")}).checked(arrays)
    views = list(enumerate(zip(arrays["object"].tolist(), arrays["key"].tolist(), strict=True)))
    return {(name, key): row for row, (name, own) in views for key in (own, None)}


def _detection(hypothesis: Hypothesis, model: Model, size: tuple[int, int]) -> Detection | None:
    """None if the object would lie outside the scene."""
    row = model.opened(_rows).get((hypothesis.object, hypothesis.view))
    if row is None:
        raise InputError(f"a hypothesis names a view of {hypothesis.object!r} that the model lacks")
    shape, placement = model.arrays[f"mask {row}"], model.arrays["placement"][row]
    box = hypothesis.box
    pose = hypothesis.transform
    if pose is None:
        pose = translation(box.x, box.y) @ scaling(box.width / shape.shape[1], box.height / shape.shape[0])
    names = hypothesis.object, str(model.arrays["name"][row])
    return placed_detection(
        *names, hypothesis.score, shape=shape, placement=placement, pose=pose, box=box, scene_size=size
    )
