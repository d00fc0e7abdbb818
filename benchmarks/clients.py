"""A gateway's errors and memory under many HTTP clients that never pause. It needs `ps`.

python -m benchmarks.clients [--clients 16] [--minutes 10]
"""

import argparse
import io
import os
import subprocess
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
from PIL import Image

from benchmarks.processes import FINDLING
from findling.cli.demo import EXAMPLES, PHOTO

REPORTS = 10
MIX = {"detect": 0.6, "find": 0.15, "preview": 0.15, "views": 0.05, "inspect": 0.05}


def fields(operation: str, random: np.random.Generator) -> dict:
    """Of a request that no cache has seen."""
    file = io.BytesIO()
    Image.open(PHOTO).rotate(random.uniform(0, 360)).save(file, "JPEG")
    example, catalog = ("patch.jpg", file.getvalue()), (None, "shop")
    boxed = {"example": example, "box": (None, "200,200,100,100")}
    return {
        "detect": {"catalog": catalog, "scene": example},
        "inspect": {"catalog": catalog, "scene": example},
        "find": boxed | {"scene": example},
        "views": boxed | {"catalog": catalog},
        "preview": {"picture": example},
    }[operation]


def press(client: httpx.Client, seed: int, statuses: list[int], stop: threading.Event) -> None:
    random = np.random.default_rng(seed)
    while not stop.is_set():
        operation = random.choice(list(MIX), p=list(MIX.values()))
        statuses.append(client.post(f"/v1/{operation}", files=fields(operation, random)).status_code)


def megabytes(process: int, after: float) -> int:
    time.sleep(after)
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process)])) // 1024


def measure(url: str, server: int, clients: int, minutes: float) -> None:
    statuses, stop = [], threading.Event()
    with (
        httpx.Client(base_url=url, timeout=None, trust_env=False) as client,
        ThreadPoolExecutor(clients) as pool,
    ):
        examples = [("example", (path.name, path.read_bytes())) for path in EXAMPLES.iterdir()]
        client.post("/v1/views", data={"catalog": "shop"}, files=examples).raise_for_status()
        pressing = [pool.submit(press, client, seed, statuses, stop) for seed in range(clients)]
        print("| Minutes | Requests | Errors | Least MB | Most MB |\n|---|---|---|---|---|")
        for report in range(1, REPORTS + 1):
            sizes = [megabytes(server, after=minutes / REPORTS) for _ in range(60)]
            errors = sum(status != 200 for status in statuses)
            row = f"{report * minutes / REPORTS:.1f}", len(statuses), errors, min(sizes), max(sizes)
            print("|", " | ".join(map(str, row)), "|", flush=True)
        stop.set()
        for one in pressing:
            one.result()
    print(f"\nStatuses: {dict(Counter(statuses))}. At rest: {megabytes(server, after=10)} MB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--minutes", type=float, default=10)
    options = parser.parse_args()
    command = [*FINDLING, "serve", "all", "--port=0", "--http-port=0"]
    with tempfile.TemporaryDirectory() as store:
        own = {name: value for name, value in os.environ.items() if not name.startswith("FINDLING_")}
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env=own | {"FINDLING_STORE": store}
        ) as server:
            try:
                measure(server.stdout.readline().split()[-1], server.pid, options.clients, options.minutes)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
