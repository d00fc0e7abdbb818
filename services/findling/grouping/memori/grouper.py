"""The grouper of the preset `memori`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import ClassVar

import numpy as np

from findling.shared.arrays import Floats
from findling.shared.context import Context
from findling.shared.figure import disc_frame
from findling.shared.geometry import Box, translation
from findling.shared.layout import Layout, numbers, placements, texts
from findling.shared.memori import parameters
from findling.shared.memori.elongation import VIEW_SIZES, view_sizes
from findling.shared.memori.features import BINS, ORDERS
from findling.shared.memori.graph import Graph
from findling.shared.memori.recogniser import MASS, Descriptors, ObjectRecogniser
from findling.shared.memori.rules import Exploration, Group
from findling.shared.model import Model
from findling.shared.notes import GROUPS, MergedRegions
from findling.shared.products import Hypotheses, Hypothesis, Mask, Regions
from findling.shared.stages import Product
from findling.shared.views import EnrolledView

LAYOUT = Layout(
    {
        "objects": texts("views"),
        "keys": texts("views"),
        "frames": placements("views"),
        "looks": numbers(np.int16, "views", BINS, least=0, most=MASS),
        "shapes": numbers(np.float32, "views", 4 * len(ORDERS)),
    }
    | VIEW_SIZES
)


@dataclass(frozen=True)
class MemoriGrouper:
    """The settings are explained in `Parameters`. Each overrules what is calibrated or shipped."""

    reads: ClassVar[tuple[Product, ...]] = ("regions",)
    learns_from: ClassVar[tuple[Product, ...]] = ()

    alpha_1: float | None = None
    alpha_2: float | None = None
    A_min: float | None = None
    A_max: float | None = None
    epsilon_1: float | None = None
    epsilon_2: float | None = None
    L: int | None = None
    d_o: float | None = None
    d_g: float | None = None
    D_g: float | None = None
    f: float | None = None
    k: int | None = None
    s: int | None = None
    N_s: int | None = None
    K: int | None = None
    M: int | None = None
    M_o: int | None = None

    def __post_init__(self) -> None:
        parameters.check(asdict(self))

    @property
    def version(self) -> str:
        return f"1-{parameters.shipped_version()}"

    def compile(self, views: Sequence[EnrolledView], context: Context) -> Model:
        # Views with neighbouring names tend to look alike, which speeds up the recogniser.
        bare = sorted((enrolled.view for enrolled in views), key=lambda view: (view.object, view.name))
        table = {
            "objects": np.array([view.object for view in bare]),
            "keys": np.array([view.key for view in bare]),
            "frames": np.array([disc_frame(view.mask) for view in bare]),
        }
        return Model(table | view_sizes(bare) | Descriptors.of_views(bare)._asdict())

    def group(self, regions: Regions, model: Model, context: Context) -> Hypotheses:
        graph, rules = Graph.of(regions), parameters.Parameters.of(model.opened(LAYOUT.checked), asdict(self))
        groups = Exploration(graph, model.opened(ObjectRecogniser), rules).run(context).hypotheses()
        hypotheses = tuple(_hypothesis(group, graph.mask(regions, group.regions), model) for group in groups)
        context.answer(GROUPS, lambda: map(MergedRegions, hypotheses, (group.regions for group in groups)))
        return hypotheses


def _hypothesis(group: Group, mask: Mask, model: Model) -> Hypothesis:
    """The view is laid on the group upright: its angle is for post-processing to find."""
    frame: Floats = translation(mask.left, mask.top) @ disc_frame(mask.patch)
    return Hypothesis(
        object=str(model.arrays["objects"][group.view]),
        box=Box(mask.left, mask.top, *mask.patch.shape[::-1]),
        score=1 / (1 + group.D),
        view=str(model.arrays["keys"][group.view]),
        transform=frame @ np.linalg.inv(model.arrays["frames"][group.view]),
        engine="grouping",
        mask=mask,
    )
