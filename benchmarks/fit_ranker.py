"""Fit the network that ranks the groups of a collection's index, on lone objects among other things.

    python -m benchmarks.fit_ranker SOURCE [--without FAMILY]

Indexes stay valid. `--without` leaves a set out, for `benchmarks.collections` to measure on it.
"""

import hashlib
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.fit_judges import FITTED, SEED, family
from benchmarks.lone_trials import Lone, lone_trials
from benchmarks.networks import fit_network
from benchmarks.photos import filler
from benchmarks.sets import Bench, parser_for
from benchmarks.trials import truth_of
from findling.grouping.indexing.indexer import RANKER
from findling.pipeline.indexing.index import Index
from findling.pipeline.indexing.shards import joined, tables_of
from findling.shared.arrays import Array
from findling.shared.context import Context
from findling.shared.geometry import box_overlaps, project
from findling.shared.indexing import Leads
from findling.shared.model import Model
from findling.shared.networks import Network
from findling.shared.views import EnrolledView, View

SETS = tuple(name for name in FITTED if family(name) != "printed")  # Those are cut from the fillers' photos.
FILLERS, MOST_VIEWS = 200, 4
HARDEST = 40  # So many wrong groups of a probe are kept, and ever fewer of the rest.
WRONG_WEIGHT = 0.02  # It moves the log-odds to where the pictures that a search looks at lie around -3.


class Shortlist(NamedTuple):
    """What one probe finds."""

    family: str
    leads: Leads
    evidence: Array
    overlaps: Array
    """Of each lead's box with the object's."""


def shortlists(bench: Bench) -> Iterator[Shortlist]:
    index, truths = Index(), {name: truth_of(bench.folder(name, SEED)) for name in SETS}
    scenes = [(name, path) for name in SETS for path in truths[name]]
    table, indexer = (
        _table(index, bench, [path.read_bytes() for _, path in scenes]),
        index.indexers["regions"],
    )
    for trial in lone_trials(bench, SETS, SEED):
        views = trial.views[:MOST_VIEWS]
        truth = [truths[name][path] if name == trial.name else [] for name, path in scenes]
        segmented = [EnrolledView(view, regions=index.segmented(view, Context())) for view in views]
        for probe in indexer.compile(segmented, Context()):
            leads, evidence = indexer.candidates(table, probe)
            yield Shortlist(family(trial.name), leads, evidence, _overlaps(leads, trial, truth))


def _table(index: Index, bench: Bench, files: list[bytes]) -> Model:
    """Of these files, and then of fillers from half of the photos, cut otherwise than the benchmark's."""
    photos = [cv2.imread(str(file)) for file in bench.backgrounds[::2]]
    files = files + [cv2.imencode(".jpg", filler(photos, 10**6 + n))[1].tobytes() for n in range(FILLERS)]
    digests = Context().spread(
        lambda file: index.digest(file, hashlib.sha256(file).hexdigest(), Context(threads=1)), files
    )
    return tables_of(joined(digests).arrays)["regions"]


def _overlaps(leads: Leads, trial: Lone, truth: list[list[dict]]) -> Array:
    overlaps, hulls = np.zeros(len(leads.pictures)), np.array(list(map(_hull, trial.views[:MOST_VIEWS])))
    for picture, notes in enumerate(truth):
        boxes = [note["bbox"] for note in notes if note["object"] == trial.views[0].object]
        if boxes and (rows := leads.pictures == picture).any():
            corners = project(leads.poses[rows], hulls[leads.views[rows]])
            places = np.hstack([corners.min(axis=1), np.ptp(corners, axis=1)])
            overlaps[rows] = box_overlaps(places, np.array(boxes, float)).max(axis=1)
    return overlaps


def _hull(view: View) -> Array:
    corners = cv2.convexHull(np.argwhere(view.mask)[:, ::-1].astype(np.float32))[:, 0]
    return corners[np.arange(32) * len(corners) // 32]


def fit(lists: list[Shortlist], earlier: Network | None) -> Network:
    """On each picture's best right group, and on the wrong ones that an `earlier` ranker likes most."""
    rng, rows = np.random.default_rng(0), []
    sizes = Counter(one.family for one in lists for _ in set(one.leads.pictures[one.overlaps >= 0.5]))
    for name, leads, evidence, overlaps in lists:
        merits = earlier.odds(evidence) if earlier else leads.merits / 4
        order = np.argsort(-merits - overlaps)
        right, wrong = order[overlaps[order] >= 0.5], order[overlaps[order] < 0.1]
        right = right[np.unique(leads.pictures[right], return_index=True)[1]]
        chances = np.minimum(1, HARDEST / np.arange(1, len(wrong) + 1))
        kept, weight = rng.random(len(wrong)) < chances, sizes[name] ** -0.5
        rows.append(
            (evidence[right], np.ones(len(right)), np.full(len(right), weight / max(1, len(right) / 12)))
        )
        rows.append((evidence[wrong[kept]], np.zeros(kept.sum()), weight * WRONG_WEIGHT / chances[kept]))
    settings = {"hidden_layer_sizes": (32,), "alpha": 0.2, "batch_size": 1024, "learning_rate_init": 0.004}
    return fit_network(*map(np.concatenate, zip(*rows, strict=True)), members=2, max_iter=25, **settings)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--without", choices=sorted(set(map(family, SETS))))
    options = parser.parse_args()
    lists = [one for one in shortlists(Bench(options.source, options.work)) if one.family != options.without]
    np.savez_compressed(RANKER, **fit(lists, fit(lists, None)).arrays("ranker"))


if __name__ == "__main__":
    main()
