"""Index and search the test collection at each size, and print every figure beside its floor and its target.

Recall is of the true hits that `find` gives with the same example on the sets' scenes. A detection is true if
it overlaps a box of its object by half or more.
"""

import shutil
import statistics
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from benchmarks import photos
from benchmarks.processes import FINDLING, run
from benchmarks.sets import Bench, parser_for
from findling.client import Collection, Finder, Result, open_library
from findling.shared.geometry import box_overlaps

SAMPLE = 5  # One query in so many is timed, and only those are run on the smaller collections.
BARS = {
    "recall": "at least 0.85; target 0.97",
    "precision": "at least 0.90",
    "--top 10, median s": "at most 2; target 0.5",
    "pictures a second": "at least 15; target 40",
    "KB a picture": "at most 20; target 10",
    "index, peak MB": "under 1000",
    "search, peak MB": "under 1000",
}


def matches(wanted: photos.Wanted, results: Iterable[Result]) -> list[tuple[str, int] | None]:
    """For each detection, its scene and the number of its true box, if it has one that no better one took."""
    found = []
    for result in results:
        name = Path(result.image).name
        boxes = np.array(wanted.boxes.get(name, []), np.float64).reshape(-1, 4)
        for overlaps in box_overlaps(result.boxes, boxes):
            match = (name, int(overlaps.argmax())) if overlaps.max(initial=0) >= 0.5 else None
            found.append(None if match in found else match)
    return found


def found_by_find(wanted: photos.Wanted, scenes: Path) -> set[tuple[str, int]]:
    results = Finder(wanted.example).find_all([scenes / name for name in wanted.boxes])
    return set(filter(None, matches(wanted, results)))


def timed(work, *arguments, **options):
    """The outcome, and the wall and CPU seconds that it took."""
    wall, cpu = time.perf_counter(), time.process_time()
    return work(*arguments, **options), time.perf_counter() - wall, time.process_time() - cpu


def searches(
    collection: Collection, queries: Sequence[photos.Wanted], truths: Sequence[set], sample: int
) -> dict[str, float]:
    """Times are of each `sample`th query."""
    collection.search(queries[0].example, top=1)  # It opens the shards.
    tops = [timed(collection.search, wanted.example, top=10) for wanted in queries[::sample]]
    wholes = [timed(collection.search, wanted.example) for wanted in queries]
    found = [matches(wanted, hits) for wanted, (hits, _, _) in zip(queries, wholes, strict=True)]
    best = [matches(wanted, hits) for wanted, (hits, _, _) in zip(queries[::sample], tops, strict=True)]
    figures = {"queries": len(queries), "true hits of find": sum(map(len, truths))}
    figures["recall"] = recall(truths, found)
    for name in photos.SETS:
        own = [row for row, wanted in enumerate(queries) if wanted.set == name]
        figures[f"  on {name}"] = recall([truths[row] for row in own], [found[row] for row in own])
    return figures | {
        "precision": precision(found),
        "--top 10, precision": precision(best),
        "--top 10, median s": statistics.median(wall for _, wall, _ in tops),
        "--top 10, slowest s": max(wall for _, wall, _ in tops),
        "--top 10, median CPU s": statistics.median(cpu for _, _, cpu in tops),
        "whole search, median s": statistics.median(wall for _, wall, _ in wholes[::sample]),
        "whole search, median CPU s": statistics.median(cpu for _, _, cpu in wholes[::sample]),
    }


def recall(truths: Sequence[set], found: Sequence[list]) -> float:
    return sum(len(a & set(b)) for a, b in zip(truths, found, strict=True)) / max(1, sum(map(len, truths)))


def precision(found: Sequence[list]) -> float:
    return sum(match is not None for some in found for match in some) / max(1, sum(map(len, found)))


def measure(
    bench: Bench, count: int, queries: Sequence[photos.Wanted], truths: Sequence[set], sample: int
) -> dict[str, float]:
    folders, store = photos.folders(bench, count), bench.work / "collection" / f"store-{count}"
    shutil.rmtree(store, ignore_errors=True)
    indexing = run([*FINDLING, "index", "photos", *folders], FINDLING_STORE=store)
    size = sum(file.stat().st_size for file in store.rglob("*") if file.is_file())
    again = run([*FINDLING, "index", "photos", *folders], FINDLING_STORE=store)
    command = run(
        [*FINDLING, "search", "photos", queries[0].example.picture, "--top", 10], FINDLING_STORE=store
    )
    with open_library(store) as library:
        return searches(library.collection("photos"), queries, truths, sample) | {
            "--top 10 as a command, s": command.seconds,
            "pictures a second": count / indexing.seconds,
            "CPU ms a picture": 1000 * indexing.cpu_seconds / count,
            "a second index, s": again.seconds,
            "KB a picture": size / count / 1000,
            "index, peak MB": indexing.peak_mb,
            "search, peak MB": command.peak_mb,
        }


def stamps(bench: Bench) -> str:
    (folder, queries), store = photos.stamped_pages(bench), bench.work / "collection" / "store-pages"
    shutil.rmtree(store, ignore_errors=True)
    with open_library(store) as library:
        (pages := library.collection("pages")).index(folder)
        found = [match for wanted in queries for match in matches(wanted, pages.search(wanted.example))]
        size = library.collections()[0].index_bytes // photos.PAGES // 1000
    true, borne = sum(map(bool, found)), sum(len(wanted.boxes) for wanted in queries)
    return (
        f"Stamps: found on {true} of {borne} pages (target 90%), {len(found) - true} false; {size} KB a page"
    )


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[1000, 10_000], help="multiples of 1000")
    parser.add_argument("--every", type=int, default=1, help="use only each so-manyth query")
    parser.add_argument("--no-stamps", action="store_true")
    arguments = parser.parse_args()
    if any(size % 1000 or size < 1000 for size in arguments.sizes):
        parser.error("sizes are multiples of 1000")
    bench = Bench(arguments.source, arguments.work)
    if arguments.sizes:
        queries, (scenes, *_) = photos.queries(bench)[:: arguments.every], photos.folders(bench, 1000)
        truths = [found_by_find(wanted, scenes) for wanted in queries]
        *smaller, largest = arguments.sizes
        columns = [measure(bench, count, queries[::SAMPLE], truths[::SAMPLE], 1) for count in smaller]
        columns.append(measure(bench, largest, queries, truths, SAMPLE))
        print("| Pictures | " + " | ".join(f"{count:,}" for count in arguments.sizes) + " | Floor |")
        print("|---" * (len(columns) + 2) + "|")
        for name in columns[0]:
            print(
                f"| {name} | "
                + " | ".join(f"{one[name]:.3g}" for one in columns)
                + f" | {BARS.get(name, '')} |"
            )
        for name in "--top 10, median s", "whole search, median s":
            print(f"{name}: x {columns[-1][name] / columns[0][name]:.2f} from the first size to the last")
    if not arguments.no_stamps:
        print(stamps(bench))


if __name__ == "__main__":
    main()
