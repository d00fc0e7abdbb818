"""Fit the verifier's judges, and measure them on sets that they were not fitted on.

    python -m benchmarks.fit_judges SOURCE [--leave-out]

Verification runs with the shipped judges, every candidate is labelled by the truth, and new judges are
fitted and shipped. Candidates depend on the judges, so repeat it after a change to the evidence.
"""

import json
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from benchmarks.sets import DRAWN, NAMES, Bench, parser_for
from benchmarks.trials import Trial, trials_of
from findling.shared.arrays import Array
from findling.shared.context import Context
from findling.shared.geometry import box_overlaps
from findling.shared.model import Model
from findling.shared.pictures import read_scene
from findling.shared.query import Query
from findling.verification import DenseVerifier
from findling.verification.candidates import Candidates
from findling.verification.extents import found_boxes
from findling.verification.judges import ROUNDS, SHIPPED, Judge, shipped_judges
from findling.verification.rounds import JUDGED
from findling.verification.templates import Templates

SEED = 2  # The benchmark draws its sets from seed 1.
FITTED = (*(name for name in NAMES if name != "coil-paper"), *DRAWN)  # It has nothing hard to teach.
TREES, DEPTH = 200, 4
MOST_ROWS = 12_000  # From each family of sets, for each round.
Weights = dict[str, Array]


class Rows(NamedTuple):
    family: str
    round: str
    evidence: Array
    right: Array


def family(name: str) -> str:
    """Sets of one family are drawn alike, so they are left out together."""
    return name.split("-")[0]


def verify(trial: Trial, weights: Weights) -> tuple[list[dict], list[Rows]]:
    """A result line for each scene, and the labelled candidates of every round."""
    model = Model(trial.verifier_model | weights)

    def one(path: Path) -> tuple[dict, list[Rows]]:
        scene, context = read_scene(path), Context(Query(min_score=0.01), threads=1, trace={})
        found = DenseVerifier(wary_up_to=0).verify(scene, trial.hypotheses[path], model, context)
        line = {
            "image": path.name,
            "detections": [{"object": d.object, "score": d.score, "box": d.box} for d in found],
        }
        rounds = {name: Candidates.join(context.trace[name]) for name in (*ROUNDS, "contest")}
        templates, truth = model.opened(Templates), trial.truth[path]
        return line, [
            Rows(family(trial.name), name, *label(c, templates, truth, scene.size, name))
            for name, c in rounds.items()
        ]

    lines, rows = zip(*Context().spread(one, list(trial.truth)), strict=True)
    return list(lines), [row for scene in rows for row in scene]


def label(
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
    line = LogisticRegression(max_iter=500).fit(*_sample(rows, "contest"))
    weights = {"contest": np.append(line.coef_, line.intercept_)}
    for name in ROUNDS:
        trees = HistGradientBoostingClassifier(
            learning_rate=0.08,
            max_iter=TREES,
            max_depth=DEPTH,
            min_samples_leaf=30,
            max_features=0.3,
            l2_regularization=3,
            monotonic_cst=list(JUDGED.values()),
            early_stopping=False,
            random_state=0,
        )
        evidence, right, importance = _sample(rows, name)
        judge = _as_judge(trees.fit(evidence, right, importance))
        # scikit-learn's trees are private, so check that they were read rightly.
        assert np.median(np.abs(judge.odds(evidence) - trees.decision_function(evidence))) < 1e-3
        weights |= {f"{name}.{part}": values for part, values in judge._asdict().items()}
    return weights


def _sample(rows: list[Rows], round: str) -> tuple[Array, Array, Array]:
    """One round's evidence, which of it is right, and how much each row counts."""
    rows = [row for row in rows if row.round == round]
    evidence, right = (
        np.concatenate([row.evidence for row in rows]),
        np.concatenate([row.right for row in rows]),
    )
    counts = Counter(row.family for row in rows for _ in row.right)
    sizes = np.array([counts[row.family] for row in rows for _ in row.right])
    kept = np.random.default_rng(0).random(len(right)) * sizes < MOST_ROWS
    # A small set counts for more than its rows, though not for as much as a large one.
    importance = np.minimum(sizes[kept], MOST_ROWS) ** -0.5
    return evidence[kept], right[kept], importance / importance.mean()


def _as_judge(trees: HistGradientBoostingClassifier) -> Judge:
    splits = 2**DEPTH - 1
    columns, thresholds, leaves = np.zeros((TREES, splits), np.uint8), np.zeros((TREES, splits), "f"), []
    for tree, (predictor,) in enumerate(trees._predictors):
        nodes = [predictor.nodes[0]]
        for place in range(splits):  # A leaf that comes early stands for both of its children.
            node = nodes[place]
            columns[tree, place], thresholds[tree, place] = node["feature_idx"], node["num_threshold"]
            nodes += [node if node["is_leaf"] else predictor.nodes[node[side]] for side in ("left", "right")]
        leaves.append([node["value"] + trees._baseline_prediction.item() / TREES for node in nodes[splits:]])
    return Judge(columns, thresholds, np.array(leaves, "f"))


def ship(weights: Weights) -> None:
    np.savez_compressed(SHIPPED, **shipped_judges() | weights)


def ap50(bench: Bench, trial: Trial, weights: Weights) -> float:
    results = bench.work / "judged.jsonl"
    results.write_text("".join(json.dumps(line) + "\n" for line in verify(trial, weights)[0]))
    return bench.score(next(iter(trial.truth)).parents[1], results)["ap50"]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument(
        "--leave-out", action="store_true", help="ship nothing; score each set by the others' judges"
    )
    options = parser.parse_args()
    bench = Bench(options.source, options.work)
    trials = [trial for name in FITTED for trial in trials_of(bench, name, SEED)]
    rows = [row for trial in trials for row in verify(trial, shipped_judges())[1]]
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
        figures = (ap50(bench, trial, weights) for weights in (shipped_judges(), fitted[left]))
        print(f"| {trial.name} |", *(f"{figure:.3f} |" for figure in figures), flush=True)


if __name__ == "__main__":
    main()
