"""The verifier of the preset `memori`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import ClassVar

import numpy as np

from findling.shared.arrays import Array
from findling.shared.context import Context
from findling.shared.fates import Fate, Verdict
from findling.shared.figure import disc_frame
from findling.shared.geometry import Box, project, scale_and_angle
from findling.shared.layout import Layout, numbers, placements, raw, texts
from findling.shared.memori import parameters
from findling.shared.memori.elongation import VIEW_SIZES, view_sizes
from findling.shared.memori.filters import Filter, Filters
from findling.shared.memori.log_polar import RAYS, RINGS, align, log_polar
from findling.shared.model import Model
from findling.shared.notes import FATES
from findling.shared.products import Detection, Detections, Hypotheses, Mask, Scene
from findling.shared.stages import Product
from findling.shared.views import EnrolledView
from findling.verification.memori.solutions import SIDE, silhouette, solution

LAYOUT = Layout(
    {
        "keys": texts("views"),
        "objects": texts("views"),
        "names": texts("views"),
        "placements": placements("views"),
        "sizes": numbers(np.int64, "views", 2, least=1),
        "frames": placements("views"),
        "log_polars": raw(np.uint8, "views", RINGS, 4, RAYS),
        "silhouettes": raw(np.uint8, "views", SIDE, SIDE),
    }
    | VIEW_SIZES
)

_VERDICTS: Mapping[Filter | None, tuple[Verdict, str]] = {
    None: (Verdict.REPORTED, "it passes all three filters"),
    "overlap": (Verdict.BEATEN, "a better solution has some of its pixels"),
    "scale": (Verdict.MISSHAPEN, "its area implies a scale outside alpha_1 to alpha_2"),
    "elongation": (Verdict.MISSHAPEN, "its length and width differ from the view's by more than tau"),
}


@dataclass(frozen=True)
class MemoriVerifier:
    """The settings are explained in `Parameters`. Each overrules what is calibrated or shipped."""

    reads: ClassVar[tuple[Product, ...]] = ("scene", "hypotheses")
    learns_from: ClassVar[tuple[Product, ...]] = ()

    alpha_1: float | None = None
    alpha_2: float | None = None
    tau: float | None = None

    def __post_init__(self) -> None:
        parameters.check(asdict(self))

    @property
    def version(self) -> str:
        return f"1-{parameters.shipped_version()}"

    def compile(self, views: Sequence[EnrolledView], context: Context) -> Model:
        bare = [enrolled.view for enrolled in views]
        columns = ("key", "object", "name", "placement", "size")
        table = {f"{column}s": np.array([getattr(view, column) for view in bare]) for column in columns}
        table["frames"] = np.array([disc_frame(view.mask) for view in bare])
        table["log_polars"] = np.array(context.spread(lambda view: log_polar(view.pixels, view.mask), bare))
        table["silhouettes"] = np.array([silhouette(view) for view in bare])
        return Model(table | view_sizes(bare))

    def verify(self, scene: Scene, hypotheses: Hypotheses, model: Model, context: Context) -> Detections:
        arrays, least = model.opened(LAYOUT.checked), context.query.min_score or 0
        filters = Filters(parameters.Parameters.of(arrays, asdict(self)))
        tried: list[tuple[Mask, float, int, Filter | None]] = []
        for hypothesis in sorted(hypotheses, key=lambda hypothesis: -hypothesis.score):
            context.checkpoint()
            if hypothesis.score < least:
                break
            mask, row = solution(hypothesis, scene, model)
            failed = filters.failed(mask, arrays["areas"][row], arrays["axes"][row])
            tried.append((mask, hypothesis.score, row, failed))
        context.answer(FATES, lambda: _fates(scene, tried, least, arrays))
        return tuple(_detection(scene, *one[:3], arrays) for one in tried if one[3] is None)


def _fates(
    scene: Scene,
    tried: Sequence[tuple[Mask, float, int, Filter | None]],
    least: float,
    arrays: Mapping[str, Array],
) -> Iterator[Fate]:
    for mask, score, row, failed in tried:
        if mask.patch.any():
            candidate, round = _detection(scene, mask, score, row, arrays), failed or "elongation"
            yield Fate.of(candidate, *_VERDICTS[failed], round=f"{round} filter", threshold=least)


def _detection(scene: Scene, mask: Mask, score: float, row: int, arrays: Mapping[str, Array]) -> Detection:
    height, width = mask.patch.shape
    pose = align(scene, mask, arrays["log_polars"][row]) @ np.linalg.inv(arrays["frames"][row])
    transform = pose @ arrays["placements"][row]
    scale, angle = scale_and_angle(transform, np.zeros(2))
    x, y = project(pose, arrays["sizes"][row][None] / 2)[0].tolist()
    return Detection(
        object=str(arrays["objects"][row]),
        view=str(arrays["names"][row]),
        score=score,
        box=Box(float(mask.left), float(mask.top), float(width), float(height)),
        center=(x, y),
        scale=float(scale),
        angle=float(angle),
        visible=min(1.0, float(np.count_nonzero(mask.patch) / (scale**2 * arrays["areas"][row]))),
        transform=transform,
        mask=mask,
    )
