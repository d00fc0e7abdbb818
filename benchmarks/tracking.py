"""`findling track` beside OpenCV's CSRT, on the real video and on drawn ones.

CSRT and the "box" mode get each object's first box, and follow one object at a time. The "example" mode gets
pictures alone, and follows all at once. A frame counts where the object is at least half inside, hidden or
not, and the track that it began with overlaps it by 0.5.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.processes import FINDLING, run
from benchmarks.sets import parser_for
from benchmarks.videos import PLOTS, drawn
from findling.shared.geometry import box_overlaps

HIT = 0.5
METHODS = ("CSRT", "box", "example")


class Case(NamedTuple):
    video: Path
    examples: Path
    truth: list
    """For each object and frame, a box or None."""


class Outcome(NamedTuple):
    overlaps: list[float]
    frames: int
    seconds: float


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--seeds", type=int, default=2, help="drawn videos of each kind; 0 for a small run")
    arguments = parser.parse_args()
    data, work = arguments.source / "data", arguments.work
    python = csrt_environment(work / "csrt")
    truth = np.loadtxt(data / "video" / "can.csv", delimiter=",", skiprows=1).tolist()
    kinds = {"can (real)": [Case(data / "video" / "can.mp4", data / "video" / "can.png", [truth])]}
    for name in PLOTS if arguments.seeds else ():
        kinds[name] = [case_in(drawn(data, work, name, seed + 1)) for seed in range(arguments.seeds)]
    with_examples(kinds["can (real)"][0], work)  # Kernels compile.
    print("| Video |", " | ".join(f"{m}: frames at IoU {HIT}, mean IoU, frames/s" for m in METHODS), "|")
    print("|---" * 4 + "|")
    outcomes = {}
    for name, cases in kinds.items():
        outcomes[name] = [(csrt(c, python), with_boxes(c, work), with_examples(c, work)) for c in cases]
        print_row(name, outcomes[name])
    if arguments.seeds:
        print_row("all drawn", [one for name in PLOTS for one in outcomes[name]])


def case_in(folder: Path) -> Case:
    return Case(folder / "video.mp4", folder / "objects", json.loads((folder / "truth.json").read_text()))


def csrt_environment(folder: Path) -> Path:
    """opencv-contrib cannot share an environment with the headless build."""
    python, uv = folder / "bin" / "python", [sys.executable, "-m", "uv", "--quiet"]
    if not python.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    subprocess.run([*uv, "pip", "install", "--python", python, "opencv-contrib-python-headless"], check=True)
    return python


def csrt(case: Case, python: Path) -> Outcome:
    """Isolated, so that no benchmark's name hides a module of Python's own."""
    firsts = json.dumps([boxes[0] for boxes in case.truth])
    found = json.loads(
        subprocess.check_output([python, "-I", Path(__file__).with_name("csrt.py"), case.video, firsts])
    )
    return scored(case, found["boxes"], found["seconds"])


def with_boxes(case: Case, work: Path) -> Outcome:
    runs = [track(work, case.video, "--box", ",".join(f"{n:.2f}" for n in boxes[0])) for boxes in case.truth]
    paths = [path_of(boxes, lines) for boxes, lines in zip(case.truth, runs, strict=True)]
    return scored(case, paths, sum(map(seconds_of, runs)))


def with_examples(case: Case, work: Path) -> Outcome:
    lines = track(work, case.examples, case.video)
    return scored(case, [path_of(boxes, lines) for boxes in case.truth], seconds_of(lines))


def track(work: Path, *arguments: object) -> list[dict]:
    run([*FINDLING, "track", *arguments, "--json"], work / "tracks.jsonl")
    return list(map(json.loads, (work / "tracks.jsonl").read_text().splitlines()))


def seconds_of(lines: list[dict]) -> float:
    """With decoding, unlike CSRT's. The first frame loads the stages, and counts as an average one."""
    return sum(line["elapsed_ms"] for line in lines[1:]) / 1000 * len(lines) / (len(lines) - 1)


def path_of(truth: list, lines: list[dict]) -> list:
    """The boxes of the first track to meet the object."""
    meetings = (
        detection["track"]
        for box, line in zip(truth, lines, strict=True)
        for detection in line["detections"]
        if overlap(box, detection["box"]) >= HIT
    )
    number = next(meetings, None)
    return [next((d["box"] for d in line["detections"] if d["track"] == number), None) for line in lines]


def overlap(first: list | None, second: list | None) -> float:
    return float(box_overlaps(np.array([first]), np.array([second]))[0, 0]) if first and second else 0.0


def scored(case: Case, paths: list, seconds: float) -> Outcome:
    pairs = (pair for both in zip(case.truth, paths, strict=True) for pair in zip(*both, strict=True))
    return Outcome([overlap(true, found) for true, found in pairs if true], len(case.truth[0]), seconds)


def print_row(name: str, outcomes: list[tuple[Outcome, ...]]) -> None:
    cells = []
    for method in zip(*outcomes, strict=True):
        overlaps = np.concatenate([one.overlaps for one in method])
        rate = sum(one.frames for one in method) / sum(one.seconds for one in method)
        cells.append(f"{np.mean(overlaps >= HIT):.1%}, {overlaps.mean():.2f}, {rate:.0f}")
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
