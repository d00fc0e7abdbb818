"""The exploration parameters, which the paper leaves to the user: chosen by searching trial scenes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from findling.calibration.memori.segmentation_noise import photographed, random_pose
from findling.shared.arrays import Array, Bools, Floats
from findling.shared.backgrounds import background
from findling.shared.calibration import Bench
from findling.shared.context import Context
from findling.shared.geometry import Box, box_overlaps, translation
from findling.shared.memori.filters import Filters
from findling.shared.memori.graph import Graph
from findling.shared.memori.parameters import Parameters
from findling.shared.memori.recogniser import ObjectRecogniser
from findling.shared.memori.rules import Exploration, Group
from findling.shared.pasting import outline_box, paste, pose
from findling.shared.products import Regions, Scene

VIEWS_PER_SCENE = 6
TOLERANCE = 0.005  # A gain in mean overlap below this is worth neither more time nor leaving Table II.
TABLE_II = {"s": 43, "N_s": 1, "M": 15, "M_o": 20}
VARIANTS = tuple(
    TABLE_II | change for change in ({}, {"M": 8}, {"M": 30}, {"s": 8}, {"s": 8, "N_s": 40}, {"M_o": 60})
)


def budgets(L: int) -> list[int]:
    """The values of K that are tried. A tree needs L nodes just to reach a large object once."""
    return [round(max(L, 24) * times) for times in (1.25, 1.5, 2, 2.5)]


def trial(
    p: Parameters, sizes: Mapping[str, Array], bench: Bench, rng: Generator, context: Context
) -> Floats:
    """(variants, budgets) the mean overlap of one scene's objects with solutions that name them."""
    model = bench.model("grouping")
    scene, truths = _scene(p, bench, rng)
    regions = bench.segment(scene, context)
    graph, overlaps = Graph.of(regions), []
    for variant in VARIANTS:
        # A tree's first nodes do not depend on K, so one search serves all budgets.
        rules = replace(p, K=budgets(p.L)[-1], **variant)
        search = Exploration(graph, model.opened(ObjectRecogniser), rules).run(context)
        for K in budgets(p.L):
            found = _solutions(search.hypotheses(K), graph, regions, p, sizes)
            overlaps.append(_overlap(truths, [(model.arrays["objects"][view], mask) for view, mask in found]))
    return np.reshape(overlaps, (len(VARIANTS), -1))


def estimate(overlaps: Floats, L: int) -> dict[str, int]:
    """The first variant that is as good as any, with the least K that is as good as any."""
    variant = _first_good(overlaps.mean(axis=1))
    K = budgets(L)[_first_good(overlaps[variant])]
    return {name: value if name == "M_o" else min(value, K) for name, value in VARIANTS[variant].items()} | {
        "K": K
    }


def _first_good(overlaps: Floats) -> int:
    return int(np.argmax(overlaps >= overlaps.max() - TOLERANCE))


def _scene(p: Parameters, bench: Bench, rng: Generator) -> tuple[Scene, list[tuple[str, Bools]]]:
    """The task's views, apart from each other. One that finds no room is left out."""
    side = max(480, math.ceil(1.7 * p.alpha_2 * max(math.hypot(*view.size) for view in bench.views)))
    canvas, taken, truths = background((side, side), bench.backgrounds, rng), [Box(0, 0, 0, 0)], []
    for view in bench.views:
        box = outline_box(view, turned := pose(view, *random_pose(p, rng)))
        corners = rng.uniform(0, (side - box.width, side - box.height), (100, 2))
        places = np.column_stack([corners, np.tile(box[2:], (len(corners), 1))])
        for x, y, width, height in places[~box_overlaps(places, np.array(taken)).any(axis=1)][:1]:
            taken.append(Box(x, y, width, height))
            truths.append((view.object, paste(canvas, view, translation(x - box.x, y - box.y) @ turned)))
    return photographed(canvas), truths


def _solutions(
    groups: Sequence[Group], graph: Graph, regions: Regions, p: Parameters, sizes: Mapping[str, Array]
) -> list[tuple[int, Bools]]:
    filters, masks = Filters(p), ((group.view, graph.mask(regions, group.regions)) for group in groups)
    return [
        (view, mask.to_array())
        for view, mask in masks
        if filters.keep(mask, sizes["areas"][view], sizes["axes"][view])
    ]


def _overlap(truths: Sequence[tuple[str, Bools]], found: Sequence[tuple[str, Bools]]) -> float:
    def mu(name: str, truth: Bools) -> float:
        own = (mask for other, mask in found if other == name)
        return max(
            (np.count_nonzero(mask & truth) / np.count_nonzero(mask | truth) for mask in own), default=0
        )

    return float(np.mean([mu(*truth) for truth in truths]))
