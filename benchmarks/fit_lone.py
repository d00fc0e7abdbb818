"""Fit the network that judges a lone object's loose fits, and measure it on sets that it was not fitted on.

    python -m benchmarks.fit_lone SOURCE [--leave-out]

It builds on the other judges, so repeat it after `benchmarks.fit_judges`.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.fit_judges import FITTED, SEED, family, label, ship
from benchmarks.lone_trials import Lone, lone_trials
from benchmarks.networks import fit_network
from benchmarks.sets import Bench, parser_for
from benchmarks.trials import hypotheses_in, products_of
from findling.pipeline.recogniser import Models, Recogniser
from findling.shared.arrays import Array
from findling.shared.context import Context
from findling.shared.networks import Network
from findling.verification.strangers import LONE, wariness
from findling.verification.templates import Templates

LEAST_ODDS = -2.2  # Less likely winners are many, and teach little.
ABSENT_WEIGHT = 1.5  # It brings the scenes without the object to about eight for each that has it.


class Rows(NamedTuple):
    evidence: Array
    right: Array
    absent: Array
    """Whether the scene lacks the object."""
    families: Array

    def only(self, kept: Array) -> "Rows":
        return Rows._make(column[kept] for column in self)

    @classmethod
    def join(cls, parts) -> "Rows":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))


def rows_of(trials: list[Lone]) -> Rows:
    """The winners of every trial. A scene is encoded and segmented once for all that have it."""
    recogniser, alone, by_scene = Recogniser(), Context(threads=1), defaultdict(list)
    for trial in trials:
        models = recogniser.compile([recogniser.enrol(view, Context()) for view in trial.views], Context())
        for path in trial.truth:
            by_scene[path].append((trial, models))

    def winners(path: Path, products: dict, trial: Lone, models: Models) -> Rows:
        scene, traced, truth = products["scene"], replace(alone, trace={}), trial.truth[path]
        recogniser.verify(scene, hypotheses_in(recogniser, products, models), models, traced)
        won = replace(traced.trace["contest"][0], evidence=traced.trace["lone"][0])
        templates = models[recogniser.operators[-1].key].opened(Templates)
        evidence, right = label(
            won[won.evidence[:, -1] > LEAST_ODDS], templates, truth, scene.size, "contest"
        )
        return Rows(evidence, right, np.full(len(right), not truth), np.full(len(right), family(trial.name)))

    def in_scene(path: Path) -> Rows:
        products = products_of(recogniser, path)
        return Rows.join([winners(path, products, *pair) for pair in by_scene[path]])

    return Rows.join(Context().spread(in_scene, list(by_scene)))


def fit(rows: Rows) -> Network:
    counts = Counter(rows.families[rows.right])
    importance = np.where(rows.absent, ABSENT_WEIGHT, 1) * [counts[name] ** -0.5 for name in rows.families]
    settings = {"hidden_layer_sizes": (16,), "alpha": 1, "max_iter": 40, "learning_rate_init": 0.003}
    return fit_network(rows.evidence, rows.right, importance, members=8, **settings)


def hits(rows: Rows, network: Network | None = None) -> str:
    fits = rows.evidence[:, LONE.index("closeness")]
    reported = rows.evidence[:, -1] - (wariness(rows.evidence, fits, network) if network else 0) > 0
    return f"{(reported & rows.right).sum()}, {(reported & ~rows.right).sum()}"


def leave_out(rows: Rows) -> None:
    print("| True, false hits | No network | Fitted on all | Fitted without the set |\n|---|---|---|---|")
    whole = fit(rows)
    for name in dict.fromkeys(rows.families):
        own, others = rows.only(rows.families == name), rows.only(rows.families != name)
        print(f"| {name} | {hits(own)} | {hits(own, whole)} | {hits(own, fit(others))} |", flush=True)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--leave-out", action="store_true", help="ship nothing; count each set's hits")
    options = parser.parse_args()
    rows = rows_of(list(lone_trials(Bench(options.source, options.work), FITTED, SEED)))
    if options.leave_out:
        leave_out(rows)
    else:
        ship(fit(rows).arrays("lone"))


if __name__ == "__main__":
    main()
