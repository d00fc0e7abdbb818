"""Measure the preset "memori", and repeat the experiments of its paper. Prints the tables of docs/memori.md.

    python -m benchmarks.memori SOURCE [EXPERIMENT ...]

`calibration` estimates the parameters on COIL-100 and writes the report, which has Figures 7 and 11 to 13,
and a and a' for each object. The other experiments use the shipped parameters. Times are CPU time on
one thread.
"""

import argparse
import json
import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import cached_property
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
from pycocotools import mask as rle
from threadpoolctl import threadpool_limits

from benchmarks.mascot import row, table
from benchmarks.sets import Bench, parser_for
from findling.calibration.memori import invariance, paths, tables
from findling.calibration.memori.report import parameters
from findling.calibration.memori.segmentation_noise import survived
from findling.pipeline.calibration.loose import LooseViews
from findling.pipeline.calibration.report import report_of
from findling.pipeline.calibration.rounds import Calibration
from findling.pipeline.recogniser import Models, Recogniser
from findling.pipeline.route_file import preset_route
from findling.shared.calibration import Record
from findling.shared.context import Context
from findling.shared.extent import object_mask
from findling.shared.memori.parameters import shipped
from findling.shared.pictures import read_picture, read_scene
from findling.shared.products import Detection
from findling.shared.views import View

ONE_THREAD = Context(threads=1)
VARIATIONS = (
    {},
    *({"K": K} for K in (20, 40, 160)),
    *({"s": s, "N_s": N_s} for s, N_s in ((5, 1), (5, 40), (80, 1))),
    *({"M": M} for M in (3, 30, 80)),
    *({"M_o": M_o} for M_o in (2, 200)),
)


def preset(**changes: dict) -> Recogniser:
    """The preset, with some settings of these stages changed."""
    steps = preset_route("memori")
    return Recogniser(tuple(replace(s, settings={**s.settings, **changes.get(s.stage, {})}) for s in steps))


class Experiments:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options, self._bench = options, Bench(options.source, options.work)
        self._folder = self._bench.folder("coil-paper", options.seed)  # Settings were chosen on seed 2.

    def calibration(self) -> None:
        """Section IV, Table II, and the distributions of Figures 7 and 11 to 13."""
        calibration = Calibration(preset(calibration={"pastes": self._options.pastes}))
        brief, start, marks = self._views.brief(), time.process_time(), {}

        def note(title: str, *_: int) -> None:
            marks[title] = time.process_time() - start

        outcome = calibration.outcome(brief, None, self._views, ONE_THREAD, note)
        findings = calibration.calibrator.findings(brief, outcome)
        page = self._bench.work / "memori-calibration.html"
        report = report_of("COIL-100", findings, lambda key: self._views.view(key, ONE_THREAD))
        page.write_text(report.html, encoding="utf-8")
        table("Figure", "Value")
        for figure in (
            *findings.figures,
            *((f"{title}, done at", f"{at:.0f} s") for title, at in marks.items()),
        ):
            row(*figure)
        _print_outcome(outcome)
        if self._options.ship:
            fitted = {name: round(value.item(), 4) for name, value in tables.table(outcome, "fitted").items()}
            file = Path(str(files("findling.shared.memori") / "coil-100.json"))
            file.write_text(json.dumps(fitted, indent=2) + "\n")
            shipped.cache_clear()

    def table3(self) -> None:
        rows, seconds = self._scored(100, {})
        columns = "D", "R", "PD", "M", "FP", "E_scale", "E_angle"
        table("p", *columns)
        for p, figures in rows.items():
            row(p, *(f"{figures[column]:.4g}" for column in columns))
        print(f"\nSeconds a scene: median {np.median(seconds):.2f}, most {max(seconds):.2f}")

    def exploration(self) -> None:
        """Figures 16 to 19."""
        table("Change", "D at 0.6", "R at 0.6", "R at 0.9", "FP", "Seconds")
        for change in VARIATIONS:
            rows, seconds = self._scored(self._options.scenes, change)
            shares = (f"{rows[p][column]:.1f}" for p, column in (("0.6", "D"), ("0.6", "R"), ("0.9", "R")))
            name = ", ".join(f"{name} = {value}" for name, value in change.items()) or "none"
            row(name, *shares, round(rows["0.6"]["FP"]), f"{np.median(seconds):.2f}")

    @cached_property
    def _views(self) -> LooseViews:
        return LooseViews(preset(), list(_read_views(self._folder)), [], ONE_THREAD)

    @cached_property
    def _models(self) -> Models:
        return self._views.models({}, ONE_THREAD)

    def _scored(self, count: int, change: dict) -> tuple[dict, list[float]]:
        """Table III for the set's first scenes, and the time of each."""
        recogniser, lines, seconds = preset(grouping=change), [], []
        # No setting changes a model.
        models = dict(zip((one.key for one in recogniser.learners), self._models.values(), strict=True))
        truth = json.loads((self._folder / "truth.json").read_bytes())
        truth["images"] = truth["images"][:count]
        truth["annotations"] = [note for note in truth["annotations"] if note["image_id"] <= count]
        for name in (image["file_name"] for image in truth["images"]):
            start = time.process_time()
            found = recogniser.detect(read_scene(self._folder / "scenes" / name), models, ONE_THREAD)
            seconds.append(time.process_time() - start)
            lines.append(json.dumps({"image": name, "detections": list(map(_printed, found))}))
        folder = self._bench.work / "memori"
        folder.mkdir(exist_ok=True)
        (folder / "truth.json").write_text(json.dumps(truth))
        (folder / "found.jsonl").write_text("\n".join(lines))
        return self._bench.score(folder, folder / "found.jsonl")["table3"], seconds


def _read_views(folder: Path) -> Iterator[View]:
    for path in sorted((folder / "objects").glob("*/*")):
        picture = read_picture(path)
        yield View.cut(path.parent.name, path.stem, picture.pixels, object_mask(picture))


def _printed(one: Detection) -> dict:
    code = rle.encode(np.asfortranarray(one.mask.to_array()))
    mask = {"size": code["size"], "counts": code["counts"].decode()}
    return {name: getattr(one, name) for name in ("object", "score", "box", "scale", "angle")} | {
        "mask": mask
    }


def _print_outcome(outcome: Record) -> None:
    p, views, pastes = (
        parameters(outcome),
        tables.table(outcome, "views"),
        tables.in_domain(outcome, "pastes"),
    )
    table("Parameter", "Value")
    for name, value in asdict(p).items():
        row(name, f"{value:.5g}")

    table("Scale", *invariance.SCALES)
    row(
        "Least rate over the angles",
        *(f"{x:.4f}" for x in outcome["transforms.recognised"].mean(axis=0).min(axis=1)),
    )

    objects = [tables.where(views, views["object"] == name) for name in np.unique(views["object"])]
    good, f_b = tables.where(pastes, survived(pastes)), tables.in_domain(outcome, "paths")["f_b"]
    distributions = {
        "Relevant views of an object": [own["relevant"].sum() for own in objects],
        "a": [own["left_out"].mean() for own in objects],
        "a'": [own["replaced"].mean() for own in objects],
        **{name: good[name] for name in ("added", "subtracted", "d", "D", "E_scale", "E_angle")},
        "regions": pastes["regions"],
        "f_b": f_b,
        "k_b": paths.k_b(f_b, p.f),
    }
    table("Distribution", "Least", "25%", "50%", "75%", "99%", "Most")
    for name, values in distributions.items():
        row(name, *(f"{value:.3g}" for value in np.percentile(values, (0, 25, 50, 75, 99, 100))))


def main() -> None:
    names = "calibration", "table3", "exploration"
    parser = parser_for(__doc__)
    parser.add_argument("experiments", nargs="*", help=f"any of {', '.join(names)}; by default all")
    parser.add_argument("--seed", type=int, default=1, help="of the scenes")
    parser.add_argument("--pastes", type=int, default=10, help="for each relevant view")
    parser.add_argument("--scenes", type=int, default=12, help="for each change of an exploration parameter")
    parser.add_argument("--ship", action="store_true", help="make the calibrated parameters the shipped ones")
    options = parser.parse_args()
    if unknown := set(options.experiments) - set(names):
        parser.error(f"there is no experiment {', '.join(sorted(unknown))}")
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        experiments = Experiments(options)
        for name in options.experiments or names:
            getattr(experiments, name)()


if __name__ == "__main__":
    main()
