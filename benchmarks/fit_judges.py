"""Fit the verifier's judges, and measure them on sets that they were not fitted on.

    python -m benchmarks.fit_judges SOURCE [--leave-out]

Verification runs with the shipped judges, every candidate is labelled by the truth, and new judges are
fitted and shipped. Candidates depend on the judges, so repeat it after a change to the evidence.
"""

import argparse
import json
import warnings
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from benchmarks.sets import NAMES, Bench
from benchmarks.trials import Trial, trials_of
from findling.shared.arrays import Array
from findling.shared.context import Context, Query
from findling.shared.geometry import box_overlaps
from findling.shared.model import Model
from findling.shared.pictures import read_scene
from findling.verification import DenseVerifier
from findling.verification.candidates import Candidates
from findling.verification.judges import ROUNDS, SHIPPED, shipped_weights
from findling.verification.report import found_boxes
from findling.verification.templates import Templates

SEED = 2  # The benchmark draws its sets from seed 1.
NETWORKS, UNITS, DECAY = 3, 16, 0.05  # Each judge is the mean of a few small networks.
MOST_ROWS = 12_000  # From each family of sets, for each round.
Weights = dict[str, Array]


class Rows(NamedTuple):
    family: str
    round: str
    evidence: Array
    right: Array


def family(name: str) -> str:
    """Both COIL sets show the same objects, so they are left out together."""
    return name.split("-")[0]


def verify(trial: Trial, weights: Weights) -> tuple[list[dict], list[Rows]]:
    """A result line for each scene, and the labelled candidates of every round."""
    model = Model(trial.verifier_model | weights)

    def one(path: Path) -> tuple[dict, list[Rows]]:
        scene, context = read_scene(path), Context(Query(min_score=0.01), threads=1, trace={})
        found = DenseVerifier().verify(scene, trial.hypotheses[path], model, context)
        line = {
            "image": path.name,
            "detections": [{"object": d.object, "score": d.score, "box": d.box} for d in found],
        }
        rounds = {name: Candidates.join(context.trace[name]) for name in ROUNDS}
        templates, truth = model.opened(Templates), trial.truth[path]
        return line, [
            Rows(family(trial.name), name, *_label(c, templates, truth, scene.size, name))
            for name, c in rounds.items()
        ]

    lines, rows = zip(*Context().spread(one, list(trial.truth)), strict=True)
    return list(lines), [row for scene in rows for row in scene]


def _label(
    candidates: Candidates, templates: Templates, truth: list[dict], size: tuple, round: str
) -> tuple[Array, Array]:
    """The evidence of the candidates that are clearly right or wrong, and which."""
    places = found_boxes(candidates, templates)
    low, high = np.clip(places[:, :2], 0, size), np.clip(places[:, :2] + places[:, 2:], 0, size)
    names = np.array(templates.names)[templates.objects[candidates.views]]
    right, unclear = np.zeros((2, len(candidates)), bool)
    for note in truth:
        overlaps = box_overlaps(np.hstack([low, high - low]), np.array([note["bbox"]], float))[:, 0]
        overlaps *= names == note["object"]
        hits = np.flatnonzero(overlaps >= 0.5)
        if note.get("ignore"):
            unclear |= overlaps > 0.3
        elif round == "contest":
            right[hits[:1]] = True  # A second detection of one instance is a false hit.
        else:
            right[hits] = True
            unclear |= overlaps > 0.35
    return candidates.evidence[right | ~unclear], right[right | ~unclear]


def fit(rows: list[Rows]) -> Weights:
    weights = {}
    for name, layers in zip(
        ROUNDS, [_fit_round([row for row in rows if row.round == name]) for name in ROUNDS], strict=True
    ):
        weights[f"{name}.hidden"], weights[f"{name}.output"] = layers
    return weights


def _fit_round(rows: list[Rows]) -> tuple[Array, Array]:
    evidence, right = (
        np.concatenate([row.evidence for row in rows]),
        np.concatenate([row.right for row in rows]),
    )
    families = np.concatenate([[row.family] * len(row.right) for row in rows if len(row.right)])
    rng, counts = np.random.default_rng(0), Counter(families.tolist())
    kept = rng.random(len(right)) * np.array([counts[name] for name in families]) < MOST_ROWS
    evidence, right, families = evidence[kept], right[kept], families[kept]
    # A small set counts for more than its rows, though not for as much as a large one.
    importance = np.array([min(counts[name], MOST_ROWS) ** -0.5 for name in families])
    mean, spread = evidence.mean(axis=0), evidence.std(axis=0) + 1e-3
    hidden, output, bias = [], [], 0.0
    for seed in range(NETWORKS):
        network = MLPClassifier(
            (UNITS,),
            alpha=DECAY,
            learning_rate_init=0.004,
            batch_size=256,
            max_iter=25 + 200_000 // len(right),
            random_state=seed,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit((evidence - mean) / spread, right, sample_weight=importance / importance.mean())
        first = network.coefs_[0] / spread[:, None]
        hidden.append(np.vstack([first, network.intercepts_[0] - mean @ first]))
        output.append(network.coefs_[1][:, 0] / NETWORKS)
        bias += network.intercepts_[1][0] / NETWORKS
    return np.hstack(hidden), np.append(np.concatenate(output), bias)


def ship(weights: Weights) -> None:
    lines = (f'"{name}": {json.dumps(np.round(values, 5).tolist())}' for name, values in weights.items())
    SHIPPED.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def ap50(bench: Bench, trial: Trial, weights: Weights) -> float:
    results = bench.work / "judged.jsonl"
    results.write_text("".join(json.dumps(line) + "\n" for line in verify(trial, weights)[0]))
    return bench.score(next(iter(trial.truth)).parents[1], results)["ap50"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("source", type=Path, help="the folder with bench/ and data/")
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"))
    parser.add_argument(
        "--leave-out", action="store_true", help="ship nothing; score each set by the others' judges"
    )
    options = parser.parse_args()
    bench = Bench(options.source, options.work)
    trials = [trial for name in (*NAMES, "printed") for trial in trials_of(bench, name, SEED)]
    rows = [row for trial in trials for row in verify(trial, shipped_weights())[1]]
    if not options.leave_out:
        return ship(fit(rows))
    return leave_out(bench, trials, rows)


def leave_out(bench: Bench, trials: list[Trial], rows: list[Rows]) -> None:
    print("| Set | AP50, shipped judges | AP50, judges fitted without it |\n|---|---|---|")
    fitted: dict[str, Weights] = {}
    for trial in (trial for trial in trials if trial.whole):
        left = family(trial.name)
        if left not in fitted:
            fitted[left] = fit([row for row in rows if row.family != left])
        figures = (ap50(bench, trial, weights) for weights in (shipped_weights(), fitted[left]))
        print(f"| {trial.name} |", *(f"{figure:.3f} |" for figure in figures), flush=True)


if __name__ == "__main__":
    main()
