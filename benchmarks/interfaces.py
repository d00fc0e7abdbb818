"""Each feature through each interface that offers it, on a small and a large input. It needs Linux.

python -m benchmarks.interfaces SOURCE [--features add find] [--repeat 3] [--share 0.2]
"""

import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from benchmarks import workloads
from benchmarks.callers import Command, Http, Python
from benchmarks.gateways import Process, gateway
from benchmarks.sets import Bench, parser_for
from benchmarks.workloads import Draw, Inputs
from findling import client

ALL, LOCAL = ("Python", "command", "gRPC", "HTTP"), ("Python", "command")
FLOOR = 1.25  # The most that a large input may take, in units of the Python API's time.


class Size(NamedTuple):
    draw: Draw
    count: int
    unit: str


class Feature(NamedTuple):
    small: Size
    large: Size
    needs: str | None = None
    """The feature that stocks its store, which is not timed."""
    interfaces: tuple[str, ...] = ALL

    def cut_to(self, share: float) -> "Feature":
        count = max(round(share * self.large.count), 1)
        return self._replace(large=self.large._replace(count=count))


def _sizes(draw: Draw, small: int, large: int, unit: str) -> tuple[Size, Size]:
    return Size(draw, small, unit), Size(draw, large, unit)


FEATURES = {
    "add": Feature(*_sizes(workloads.packs, 1, 150, "view")),
    "find": Feature(Size(workloads.album, 1, "scene"), Size(workloads.mosaics, 3, "12-megapixel scene")),
    "detect": Feature(*_sizes(workloads.album, 1, 70, "scene"), needs="add"),
    "calibrate": Feature(*_sizes(workloads.packs, 1, 3, "object"), needs="add"),
    "index": Feature(*_sizes(workloads.album, 5, 200, "picture")),
    "search": Feature(*_sizes(workloads.album, 5, 70, "picture"), needs="index"),
    "track": Feature(*_sizes(workloads.film, 10, 250, "frame"), interfaces=LOCAL),
    "read": Feature(*_sizes(workloads.labels, 1, 20, "label"), interfaces=LOCAL),
}


class Figures(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    outcome: int | None


Case = dict[str, Inputs]
"""The small and the large inputs, by the name of their catalog or collection."""


def prepare(bench: Bench, feature: Feature, store: Path) -> Case:
    case = {}
    store.mkdir()
    for label, size in {"small": feature.small, "large": feature.large}.items():
        case[label] = workloads.drawn(bench, size.draw, size.count)
        if feature.needs:
            getattr(_local(store), feature.needs)(label, case[label])
    return case


def measure(name: str, interface: str, case: Case, stocked: Path) -> list[Figures]:
    """In a store of its own, so that it finds nothing done already."""
    with tempfile.TemporaryDirectory() as folder:
        if interface == "Python":  # It loads the kernels here, as a gateway does when it starts.
            getattr(_local(shutil.copytree(stocked, Path(folder, "spare"))), name)("small", case["small"])
        with _calling(interface, shutil.copytree(stocked, Path(folder, "store"))) as (caller, server):
            return [_timed(caller, server, partial(getattr(caller, name), *size)) for size in case.items()]


@contextmanager
def _calling(interface: str, store: Path) -> Iterator[tuple[object, Process | None]]:
    if interface in LOCAL:
        yield (_local(store) if interface == "Python" else Command(store)), None
        return
    with gateway(store) as server, server.http() as http:
        remote = partial(client.open_library, server=server.address)
        remote().close()  # The client's imports are not timed.
        yield (Python(remote) if interface == "gRPC" else Http(http)), server.process


def _local(store: Path) -> Python:
    return Python(partial(client.open_library, store))


def _timed(caller: object, server: Process | None, work: Callable[[], int | None]) -> Figures:
    def clocks() -> tuple[float, float]:
        return time.perf_counter(), time.process_time() + (server.cpu_seconds() if server else 0)

    before, outcome, after = clocks(), work(), clocks()
    if isinstance(caller, Command):
        return Figures(caller.last.seconds, caller.last.cpu_seconds, caller.last.peak_mb, outcome)
    peak_mb = (server or Process(os.getpid())).peak_mb()
    return Figures(after[0] - before[0], after[1] - before[1], peak_mb, outcome)


def apart(work: Callable, *arguments: object):
    """In a new process, whose peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def compare(bench: Bench, name: str, feature: Feature, repeat: int) -> Iterator[tuple[str, Figures, Figures]]:
    """Each interface's medians, for the small and the large input."""
    outcomes = set()
    with tempfile.TemporaryDirectory() as folder:
        case = apart(prepare, bench, feature, stocked := Path(folder, "store"))
        for interface in feature.interfaces:
            runs = [apart(measure, name, interface, case, stocked) for _ in range(repeat)]
            outcomes |= {(small.outcome, large.outcome) for small, large in runs} - {(None, None)}
            yield interface, *map(_medians, zip(*runs, strict=True))
    if len(outcomes) > 1:
        raise SystemExit(f"the interfaces disagree on how much {name} gives: {outcomes}")


def _medians(runs: tuple[Figures, ...]) -> Figures:
    *columns, outcomes = zip(*runs, strict=True)
    return Figures(*map(statistics.median, columns), outcomes[0])


def _words(size: Size) -> str:
    return f"{size.count} {size.unit}{'s' * (size.count > 1)}"


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=FEATURES)
    parser.add_argument("--repeat", type=int, default=1, help="give the medians of so many runs")
    parser.add_argument("--share", type=float, default=1, help="of each large input, for a small run")
    options, ratios = parser.parse_args(), {}
    bench = Bench(options.source, options.work)
    print("| Feature: small, large | Interface | Small, s | MB | Large, s | x Python | CPU s | MB |")
    print("|---" * 8 + "|")
    for name in options.features:
        feature, python = FEATURES[name].cut_to(options.share), None
        title = f"{name}: {_words(feature.small)}, {_words(feature.large)}"
        for interface, small, large in compare(bench, name, feature, options.repeat):
            python = python or large
            ratio = ratios[f"{name} through {interface}"] = large.seconds / python.seconds
            print(
                f"| {title if large is python else ''} | {interface} | {small.seconds:.2f} |"
                f" {small.peak_mb:.0f} | {large.seconds:.2f} | {ratio:.2f} | {large.cpu_seconds:.1f} |"
                f" {large.peak_mb:.0f} |",
                flush=True,
            )
    print(f"\nOver {FLOOR}: {', '.join(cell for cell in ratios if ratios[cell] > FLOOR) or 'none'}.")


if __name__ == "__main__":
    main()
