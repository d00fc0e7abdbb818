"""Run every set through Findling's command and through the peers, and print one table.

python -m benchmarks.compare SOURCE
"""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

from benchmarks.processes import FINDLING, run
from benchmarks.sets import NAMES, Bench, parser_for
from findling.cli.demo import EXAMPLES, PHOTO
from findling.verification import DenseVerifier

PEERS = ("sift", "sift-dense", "orb")
TOO_SLOW = {("orb", "coil-paper")}
COLUMNS = ("Set", "Method", "AP50", "F1", "Best F1", "ms a scene", "x sift", "Enrolment, s", "Peak MB")


def findling(bench: Bench, folder: Path, scratch: Path) -> dict:
    results, store = scratch / "findling.jsonl", scratch / "store"
    added = run([*FINDLING, "add", "set", folder / "objects"], FINDLING_STORE=store)
    options = "--json", "--min-score", 0.01, "--jobs", 1
    searched = run([*FINDLING, "detect", "set", folder / "scenes", *options], results, FINDLING_STORE=store)
    lines = [json.loads(line) for line in results.read_text().splitlines()]
    figures = bench.score(folder, results)
    # The minimum score only filters, so the default threshold needs no second run.
    for line in lines:
        line["detections"] = [
            found for found in line["detections"] if found["score"] >= DenseVerifier.threshold
        ]
    results.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return figures | {
        "f1": bench.score(folder, results)["f1"],
        "median_ms": statistics.median(line["elapsed_ms"] for line in lines),
        "enrol_s": added.seconds,
        "peak_mb": max(added.peak_mb, searched.peak_mb),
    }


def peer(bench: Bench, kind: str, folder: Path, scratch: Path) -> dict:
    results = scratch / f"{kind}.jsonl"
    done = run(bench.script("peers", kind, folder), results)
    timing = json.loads(done.messages.splitlines()[-1])
    return bench.score(folder, results) | timing | {"f1": None, "peak_mb": done.peak_mb}


def row(name: str, method: str, figures: dict, sift_ms: float) -> str:
    accuracy = ("" if figures[key] is None else f"{figures[key]:.3f}" for key in ("ap50", "f1", "best_f1"))
    speed = (
        f"{figures['median_ms']:.0f}",
        f"{figures['median_ms'] / sift_ms:.2f}",
        f"{figures['enrol_s']:.1f}",
    )
    return "| " + " | ".join([name, method, *accuracy, *speed, f"{figures['peak_mb']:.0f}"]) + " |"


def compare(bench: Bench, options: argparse.Namespace) -> None:
    run([*FINDLING, "find", EXAMPLES, PHOTO])  # Kernels are compiled once, and not on the clock.
    print("| " + " | ".join(COLUMNS) + " |\n" + "|---" * len(COLUMNS) + "|")
    ratios = []
    for name in options.sets:
        folder = bench.folder(name, options.seed)
        with tempfile.TemporaryDirectory() as scratch:
            methods = {"**Findling**": findling(bench, folder, Path(scratch))}
            for kind in dict.fromkeys(["sift", *options.peers]):
                if (kind, name) not in TOO_SLOW:
                    methods[kind] = peer(bench, kind, folder, Path(scratch))
        for method, figures in methods.items():
            print(row(name, method, figures, methods["sift"]["median_ms"]), flush=True)
        ratios.append(methods["**Findling**"]["median_ms"] / methods["sift"]["median_ms"])
    print(f"\nFindling's time against sift's, as the geometric mean: {statistics.geometric_mean(ratios):.2f}")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--sets", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS, help="sift always runs")
    parser.add_argument("--seed", type=int, default=1, help="of the drawn sets")
    options = parser.parse_args()
    compare(Bench(options.source, options.work), options)


if __name__ == "__main__":
    main()
