"""What the backend costs, how it scales, and whether it survives failures.

    python -m benchmarks.backend SET [--only overhead latency scaling ceiling drill] [--scale 0.1]

SET is a folder with objects/ and scenes/. A private RabbitMQ and PostgreSQL are started, and stopped again.
CPU times are read from /proc, so this needs Linux. The exit status is 1 if a floor is missed.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from findling.client import Finder, examples_in, open_library
from findling.pipeline.process import tune_process
from findling.pipeline.routes import DEFAULT_ROUTE, Step
from findling.shared.context import CORES
from findling.shared.pictures import find_pictures
from tests.gateway.cluster import SQUARE, Cluster, drill, lines, scene, wait_for_workers
from tests.pipeline.rig import TOY_ROUTE, TOYS, installed
from tests.servers import PostgreSQL, RabbitMQ

MOST_QUEUE_MS, MOST_LATENCY_MS, LEAST_SPEED_UP = 60, 10, 7
SLEEP = 0.25  # Seconds for each scene of the stage that only sleeps.


class Bench(ExitStack):
    def __init__(self, folder, scale):
        super().__init__()
        self._set, self._scale = folder, scale
        self._work = Path(self.enter_context(tempfile.TemporaryDirectory()))

    def count(self, full):
        return max(1, round(full * self._scale))

    @cached_property
    def servers(self):
        return self.enter_context(RabbitMQ()), self.enter_context(PostgreSQL())

    @cached_property
    def scenes(self):
        files = find_pictures([self._set / "scenes"]).files
        return files[: self.count(len(files))]

    @contextmanager
    def cluster(self, route, **settings):
        broker, database = self.servers
        folder = tempfile.mkdtemp(dir=self._work)
        with Cluster(
            folder, route, broker=broker.url, database=database.new_database(), **settings
        ) as cluster:
            yield cluster

    @cached_property
    def stocked(self):
        """The settings of a store that holds the set's catalog, and a finder of it in this process."""
        settings = {"store": self._work / "set", "database": self.servers[1].new_database()}
        os.environ.update({f"FINDLING_{name.upper()}": str(value) for name, value in settings.items()})
        examples = list(examples_in(self._set / "objects"))
        with open_library() as library:
            library.add("set", examples[: self.count(len(examples))])
            return settings, library.finder("set")

    @contextmanager
    def on_the_set(self, **settings):
        with Cluster(self._work, DEFAULT_ROUTE, **self.stocked[0], **settings) as cluster:
            yield cluster


def overhead(bench):
    """The CPU time that a scene costs as part of a job, in all processes, beyond its cost in one."""
    finder, scenes = bench.stocked[1], bench.scenes
    with bench.on_the_set(broker=bench.servers[0].url) as cluster:
        library = cluster.library(*cluster.start("gateway"))
        cluster.start_workers()
        list(library.finder("set").find_all(scenes[:4]))
        list(finder.find_all(scenes[:4]))
        with metered(cluster, bench.servers, len(scenes)) as queued:
            results = list(library.results(library.submit("set", scenes).id))
        with metered(cluster, bench.servers, len(scenes)) as alone:
            local = list(finder.find_all(scenes))
    added, same = sum(queued.values()) - alone["client"], lines(results) == lines(local)
    print(f"in one process {alone['client']:.1f} ms of CPU a scene; over the queue {listed(queued)}")
    print(f"the queue adds {added:.1f} ms (at most {MOST_QUEUE_MS}); the same detections: {same}")
    return same and added <= MOST_QUEUE_MS


def latency(bench):
    """The wall time that `serve all` adds to one scene. The two take turns, to share any noise."""
    with bench.on_the_set() as cluster:
        finders = bench.stocked[1], cluster.library(*cluster.start("all")).finder("set")
        times = [
            [finder.find(file).elapsed_ms for finder in finders] for file in bench.scenes[:1] + bench.scenes
        ]
    local, added = (statistics.median(ms) for ms in zip(*((a, b - a) for a, b in times[1:]), strict=True))
    print(f"in one process {local:.1f} ms a scene; serve all adds {added:.1f} ms (at most {MOST_LATENCY_MS})")
    return added <= MOST_LATENCY_MS


def scaling(bench):
    """The throughput of 8 replicas of a stage that only sleeps, against that of one."""
    route = (
        Step("encoding", "toy", {"seconds": SLEEP}),
        Step("matching", "toy"),
        Step("verification", "none"),
    )
    rates = []
    for replicas in 1, 8:
        with bench.cluster(route) as cluster:
            cluster.start(*["encoding"] * replicas, "matching", "verification")
            rates.append(job_rate(cluster, bench.count(40 * replicas)))
    print(f"1 replica {rates[0]:.1f} scenes/s; 8 replicas {rates[1]:.1f} scenes/s")
    print(f"{rates[1] / rates[0]:.2f} times as many (at least {LEAST_SPEED_UP})")
    return rates[1] / rates[0] >= LEAST_SPEED_UP


def ceiling(bench):
    """The most scenes a second that pass, when five stages do next to nothing with them."""
    count = bench.count(2000)
    with bench.cluster(TOY_ROUTE) as cluster:
        cluster.start_workers()
        cluster.start_workers()
        rate = job_rate(cluster, count, lambda: metered(cluster, bench.servers, count, show=True))
    print(f"{rate:.0f} scenes/s, with all processes on {CORES} cores")
    return True


def failures(bench):
    """A job during which every kind of process is killed, and the broker and the database restart."""
    scenes = [scene(number) for number in range(max(bench.count(1000), 18))]
    with bench.cluster(TOY_ROUTE) as cluster:
        results = drill(cluster, bench.servers, scenes)
    wanted = lines(Finder(SQUARE, route=TOY_ROUTE).find_all(scenes))
    right = sum(line == other for line, other in zip(lines(results), wanted, strict=False))
    print(f"{len(results)} results for {len(scenes)} scenes, of which {right} are right")
    return right == len(results) == len(scenes)


def job_rate(cluster, count, meter=ExitStack):
    """Tiny scenes a second, from submitting the first to the job's last result."""
    library = cluster.library(*cluster.start("gateway"))
    library.add("shapes", SQUARE)
    wait_for_workers(library)
    tiny = [scene(0, side=4, size=(24, 24))]
    list(library.finder("shapes").find_all(tiny * 16))
    with meter():
        start = time.perf_counter()
        job = library.submit("shapes", tiny * count)
        results = list(library.results(job.id))
        seconds = time.perf_counter() - start
    assert [len(result) for result in results] == [1] * count
    return count / seconds


@contextmanager
def metered(cluster, servers, scenes, show=False):
    """Gives a dictionary, and then fills it with each part's milliseconds of CPU for a scene."""
    roots = {node.process.pid: node.role for node in cluster.nodes}
    for name, server in zip(("broker", "database"), servers, strict=True):
        roots |= {process.pid: name for process in server.processes}
    spent, before = {}, cpu_seconds(roots)
    yield spent
    spent.update({part: 1000 * (now - before[part]) / scenes for part, now in cpu_seconds(roots).items()})
    if show:
        print(f"CPU a scene: {listed(spent)}")


def cpu_seconds(roots):
    """Of this process, as "client", and of each named process with all its descendants."""
    parents, ticks = {}, {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # It has just ended.
            pid, fields = int(path.parent.name), path.read_text().rpartition(")")[2].split()
            parents[pid], ticks[pid] = int(fields[1]), sum(map(int, fields[11:15]))
    seconds = defaultdict(float, client=time.process_time())
    for pid, count in ticks.items():
        while pid in parents and pid not in roots:
            pid = parents[pid]
        if pid in roots:
            seconds[roots[pid]] += count / os.sysconf("SC_CLK_TCK")
    return seconds


def listed(spent):
    parts = ", ".join(f"{part} {ms:.1f}" for part, ms in sorted(spent.items()))
    return f"{sum(spent.values()):.1f} ms ({parts})"


MEASURES = {
    "overhead": overhead,
    "latency": latency,
    "scaling": scaling,
    "ceiling": ceiling,
    "drill": failures,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=list(MEASURES))
    parser.add_argument("--scale", type=float, default=1, help="the share of views and scenes to use")
    arguments = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("FINDLING_")]:
        del os.environ[name]  # They may name a real store.
    tune_process()  # As the servers are, so that only the queue makes the difference.
    missed = []
    with installed(TOYS), Bench(arguments.set, arguments.scale) as bench:
        for name in arguments.only:
            print(f"\n{name}: {MEASURES[name].__doc__}", flush=True)
            if not MEASURES[name](bench):
                missed.append(name)
    return f"missed: {', '.join(missed)}" if missed else 0


if __name__ == "__main__":
    sys.exit(main())
