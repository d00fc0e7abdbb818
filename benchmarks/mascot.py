"""Measure the preset "mascot", and repeat the experiments of its paper. Prints the tables of docs/mascot.md.

    python -m benchmarks.mascot SOURCE [EXPERIMENT ...]

Unless a table says otherwise, the catalog has all 100 objects, and a figure is the share of 100 scenes whose
first detection is the right object with an IoU of 0.5 or more. Times are CPU time on one thread.
"""

import argparse
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.mascot_scenes import BOTTLES, Case, Pasting, first_views, sketches, view_of
from benchmarks.sets import Bench
from findling.encoding.mascot import MascotEncoder
from findling.encoding.mascot.filtering import brightness, filtered_images
from findling.encoding.mascot.saliency import WEIGHTS, saliency_map
from findling.pipeline.recogniser import Recogniser
from findling.pipeline.route_file import preset_route
from findling.shared.context import Context
from findling.shared.geometry import box_overlaps
from findling.shared.pictures import read_scene
from findling.shared.products import Detections, Scene
from findling.shared.query import Query
from findling.shared.views import View

SEED = 1  # The settings were chosen on the scenes of seed 0.
ALL = Context(Query(min_score=0), threads=1)
THRESHOLD = next(
    step.settings["min_score"] for step in preset_route("mascot") if step.stage == "verification"
)


def preset(**changes: dict) -> Recogniser:
    """The preset, with some settings of these stages changed."""
    steps = preset_route("mascot")
    return Recogniser(tuple(replace(s, settings={**s.settings, **changes.get(s.stage, {})}) for s in steps))


class Search:
    def __init__(self, recogniser: Recogniser, views: Iterable[View]) -> None:
        self._recogniser = recogniser
        self._models = recogniser.compile([recogniser.enrol(view, ALL) for view in views], ALL)

    @classmethod
    def of_coil(cls, bench: Bench, **changes: dict) -> "Search":
        return cls(preset(**changes), map(view_of, first_views(bench)))

    def detect(self, scene: Scene, context: Context = ALL) -> Detections:
        return self._recogniser.detect(scene, self._models, context)

    def finds(self, case: Case) -> bool:
        return any(case.shows(first.object, first.box) for first in self.detect(case.scene)[:1])

    def rate(self, cases: Iterable[Case]) -> str:
        return share(map(self.finds, cases))


def ranking(bench: Bench) -> None:
    search = Search.of_coil(bench)
    table("Scenes", "Ranked first", "Median ms", "Slowest ms", "Found at the threshold", "False hits a scene")
    for name, size in ("481x321", None), ("800x600", (800, 600)):
        cases = list(Pasting(size=size).cases(bench, SEED))
        search.detect(cases[0].scene)
        found, times = zip(*(timed(search.detect, case.scene) for case in cases), strict=True)
        right = [[case.shows(d.object, d.box) for d in ds] for case, ds in zip(cases, found, strict=True)]
        hits = [r[: sum(d.score >= THRESHOLD for d in ds)] for r, ds in zip(right, found, strict=True)]
        false = np.mean([len(one) - any(one) for one in hits])
        first = share(any(one[:1]) for one in right)
        row(
            name, first, f"{np.median(times):.0f}", f"{max(times):.0f}", share(map(any, hits)), f"{false:.2f}"
        )


def differences(bench: Bench) -> None:
    cases = list(Pasting().cases(bench, SEED))
    table("Setting", "Ranked first")
    for encoding, matching in [
        ({}, {"labels_per_node": 16}),
        ({"whitening": 0}, {}),
        ({"min_saliency": 1}, {}),
        ({"resolutions": [1]}, {}),
        ({"whitening": 0.65, "min_saliency": 0.35}, {"min_cosine": 0.85}),
    ]:
        changes = ", ".join(f"`{name} = {value}`" for name, value in (encoding | matching).items())
        row(changes, Search.of_coil(bench, encoding=encoding, matching=matching).rate(cases))


def scales(bench: Bench) -> None:
    """One object graph, alone in its catalog, with edges of any scale allowed: only the jets set a limit."""
    steps, photos = (0.4, 0.5, 0.6, 0.7, 1, 1.5, 1.75, 2, 2.4), [str(path) for path in bench.backgrounds[:20]]
    columns = [list(Pasting(scales=(t, t), angles=(0, 0), step=2).cases(bench, SEED)) for t in steps]
    sets = {"Scale Space": {}, "Scale Space, `whitening = 0`": {"whitening": 0}}
    sets |= {"GPCA, image model": {"primitives": "gpca"}}
    sets |= {"GPCA, image model, `whitening = 0`": {"primitives": "gpca", "whitening": 0}}
    for kind in "gpca", "pca", "gpica", "pica":
        sets[f"{kind.upper()}, 20 photos"] = {"primitives": kind, "pictures": photos}
    matching = {"t_min": 0.3, "t_max": 3, "m": 34}
    table("Primitives", *steps)
    for name, settings in sets.items():
        recogniser = preset(encoding=settings | {"resolutions": [1]}, matching=matching)
        searches = [Search(recogniser, [case.view]) for case in columns[0]]
        row(name, *(share(map(Search.finds, searches, cases)) for cases in columns))


def first_primitive(bench: Bench) -> None:
    columns = [list(Pasting(relit=relit).cases(bench, SEED)) for relit in (False, True)]
    table("Primitives", "First primitive", "Same light", "Relit")
    for kind in "scale-space", "gpca":
        for omit in True, False:
            search = Search.of_coil(bench, encoding={"primitives": kind, "omit_first": omit})
            row(kind, "omitted" if omit else "kept", *map(search.rate, columns))


def measures(bench: Bench) -> None:
    """The same graphs, ranked by each measure."""
    criteria = {
        "N_Edge": lambda graph: graph.n_edge,
        "N_POI": lambda graph: graph.n_poi,
        "N_POI / N": lambda graph: graph.n_poi / len(graph.model),
        "Similarity": lambda graph: graph.similarity,
    }
    table("`labels_per_node`", *criteria)
    for most in 2, 16:
        search, right = Search.of_coil(bench, matching={"labels_per_node": most}), []
        for case in Pasting().cases(bench, SEED):
            search.detect(case.scene, traced := replace(ALL, trace={}))
            graphs = [graph for some in traced.trace["graphs"] for graph in some]
            best = [max(graphs, key=criterion).hypothesis() for criterion in criteria.values()]
            right.append([case.shows(one.object, one.box) for one in best])
        row(most, *map(share, zip(*right, strict=True)))


def weights(bench: Bench) -> None:
    cases = list(Pasting().cases(bench, SEED))
    filters = MascotEncoder().filters
    filtered = [filtered_images(brightness(case.scene.pixels), filters, 4, ALL) for case in cases]
    usual = [saliency_map(images, "kurtosis").ravel() for images in filtered]
    table("Weights", "Saliency map, ms", "Correlation with the kurtosis map", "Ranked first")
    for name in WEIGHTS:
        maps, times = zip(*(timed(saliency_map, images, name) for images in filtered), strict=True)
        alike = np.median([np.corrcoef(a.ravel(), b)[0, 1] for a, b in zip(maps, usual, strict=True)])
        rate = Search.of_coil(bench, encoding={"weights": name}).rate(cases)
        row(name, f"{np.median(times):.2f}", f"{alike:.3f}", rate)


def robustness(bench: Bench) -> None:
    search = Search.of_coil(bench)
    changes = {f"{part:.0%} hidden": Pasting(hidden=part) for part in (0.2, 0.4, 0.6)}
    changes |= {f"turned by {angle} degrees": Pasting(angles=(angle, angle)) for angle in (8, 12, 16)}
    table("Object", "Ranked first", "The same, alone in its catalog")
    for name, pasting in changes.items():
        cases = list(pasting.cases(bench, SEED))
        row(name, search.rate(cases), share(Search(preset(), [case.view]).finds(case) for case in cases))


def sketch(bench: Bench) -> None:
    folder = bench.source / "data" / "sketch"
    table("Sketch", "First hit is a bottle", "Its scores", "Unrelated photos that reach the threshold")
    for name, (view, backdrop) in sketches(folder / "bottle-sketch.png").items():
        search, right, scores = Search(preset(encoding={"backdrop": backdrop}), [view]), 0, []
        for file, boxes in BOTTLES.items():
            for first in search.detect(read_scene(folder / file))[:1]:
                right += box_overlaps(np.array([first.box]), np.array(boxes)).max() >= 0.5
                scores.append(f"{first.score:.2f}")
        unrelated = (search.detect(read_scene(photo)) for photo in bench.backgrounds)
        false = share(any(one.score >= THRESHOLD for one in found) for found in unrelated)
        row(name, f"{right} of {len(BOTTLES)}", ", ".join(scores), false)


def timed(function: Callable, *arguments: object) -> tuple[object, float]:
    start = time.process_time()
    return function(*arguments), 1000 * (time.process_time() - start)


def share(outcomes: Iterable[bool]) -> str:
    return f"{np.mean(list(outcomes)):.0%}"


def table(*headings: object) -> None:
    print()
    row(*headings)
    print("|---" * len(headings) + "|")


def row(*cells: object) -> None:
    print("|", *(f"{cell} |" for cell in cells), flush=True)


EXPERIMENTS: Sequence[Callable[[Bench], None]] = (
    ranking,
    differences,
    scales,
    first_primitive,
    measures,
    weights,
    robustness,
    sketch,
)


def main() -> None:
    experiments = {experiment.__name__: experiment for experiment in EXPERIMENTS}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("source", type=Path, help="the folder with bench/ and data/")
    parser.add_argument("experiments", nargs="*", help=f"any of {', '.join(experiments)}; by default all")
    options = parser.parse_args()
    if unknown := set(options.experiments) - set(experiments):
        parser.error(f"there is no experiment {', '.join(sorted(unknown))}")
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for name in options.experiments or experiments:
            experiments[name](Bench(options.source, Path("build/benchmarks")))


if __name__ == "__main__":
    main()
