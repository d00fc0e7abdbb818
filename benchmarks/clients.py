"""A gateway's errors and memory under many clients that never pause, over gRPC and HTTP. It needs Linux.

python -m benchmarks.clients [--clients 16] [--minutes 10]
"""

import argparse
import io
import json
import tempfile
import threading
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
from PIL import Image

from benchmarks.gateways import Gateway, Process, finished, gateway
from findling.cli.demo import EXAMPLES, PHOTO
from findling.client import Example, examples_in, open_library

MIX = {"detect": 0.6, "find": 0.15, "change": 0.08, "job": 0.08, "search": 0.05, "inspect": 0.04}
SIDES = {128: 0.45, 256: 0.4, 512: 0.14, 1024: 0.01}  # Mostly small, since a leak grows with the requests.
JOB, COLLECTION = 3, 6  # Pictures.
REPORTS, SAMPLES = 10, 60


class Pictures:
    """Files that no cache has seen."""

    def __init__(self, random: np.random.Generator) -> None:
        self._random, self._photo = random, Image.open(PHOTO).convert("RGB")

    def scene(self) -> bytes:
        side = int(self._random.choice(list(SIDES), p=list(SIDES.values())) * self._random.uniform(0.8, 1.2))
        return self._jpeg(self._photo.resize((side, side)).rotate(self._random.uniform(0, 360)))

    def example(self) -> bytes:
        left, top, side = *self._random.integers((100, 280), (160, 340)), self._random.integers(80, 130)
        return self._jpeg(self._photo.crop((left, top, left + side, top + side)))

    def _jpeg(self, picture: Image.Image) -> bytes:
        picture.save(file := io.BytesIO(), "JPEG", quality=int(self._random.integers(75, 96)))
        return file.getvalue()


class OverGrpc:
    """Each operation connects anew, as a command does."""

    def __init__(self, server: Gateway, pictures: Pictures) -> None:
        self._open, self._pictures = lambda: open_library(server=server.address), pictures

    def detect(self) -> None:
        with self._open() as library:
            library.finder("shop").find(self._pictures.scene())

    def find(self) -> None:
        with self._open() as library:
            library.finder_of(self._pictures.example()).find(self._pictures.scene())

    def change(self) -> None:
        with self._open() as library:
            name = uuid.uuid4().hex
            _check(library.add("shop", [Example(self._pictures.example(), name)]).failed)
            library.remove("shop", name)

    def search(self) -> None:
        with self._open() as library:
            _check(library.collection("photos").search(self._pictures.example(), top=1).unverified)

    def job(self) -> None:
        with self._open() as library:
            id = library.submit("shop", [self._pictures.scene() for _ in range(JOB)]).id
            _check_job([result.error for result in library.results(id)])
            library.delete(id)

    def inspect(self) -> None:
        with self._open() as library:
            library.finder("shop").inspect(self._pictures.scene())


class OverHttp:
    def __init__(self, http: httpx.Client, pictures: Pictures) -> None:
        self._http, self._pictures = http, pictures

    def detect(self) -> None:
        self._http.post("/detect", data={"catalog": "shop"}, files={"scene": self._pictures.scene()})

    def find(self) -> None:
        self._http.post("/find", files={"example": self._pictures.example(), "scene": self._pictures.scene()})

    def change(self) -> None:
        names = {"catalog": "shop", "object": uuid.uuid4().hex}
        added = self._http.post("/views", data=names, files={"example": self._pictures.example()})
        _check(added.json()["failed"])
        self._http.delete("/objects", params=names)

    def search(self) -> None:
        fields, files = {"collection": "photos", "top": 1}, {"example": self._pictures.example()}
        _check(self._http.post("/search", data=fields, files=files).json()["unverified"])

    def job(self) -> None:
        scenes = [("scene", self._pictures.scene()) for _ in range(JOB)]
        id = finished(self._http, self._http.post("/jobs", data={"catalog": "shop"}, files=scenes))
        lines = self._http.get(f"/jobs/{id}/results").iter_lines()
        _check_job([json.loads(line).get("error") for line in lines])
        self._http.delete(f"/jobs/{id}")

    def inspect(self) -> None:
        self._http.post("/inspect", data={"catalog": "shop"}, files={"scene": self._pictures.scene()})


class Tally:
    def __init__(self) -> None:
        self.operations: list[str] = []
        self.errors: list[str] = []

    @contextmanager
    def counting(self, operation: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.errors.append(f"{operation}: {error!r}")
        self.operations.append(operation)


def stock(server: Gateway, folder: Path) -> None:
    pictures = Pictures(np.random.default_rng(0))
    folder.mkdir()
    for number in range(COLLECTION):
        (folder / f"{number}.jpg").write_bytes(pictures.scene())
    with open_library(server=server.address) as library:
        _check(library.add("shop", examples_in(EXAMPLES)).failed)
        _check(library.collection("photos").index([folder]).failed)


def press(server: Gateway, number: int, tally: Tally, stop: threading.Event) -> None:
    pictures = Pictures(random := np.random.default_rng(number))
    with server.http() as http:
        client = OverGrpc(server, pictures) if number % 2 else OverHttp(http, pictures)
        while not stop.is_set():
            operation = getattr(client, random.choice(list(MIX), p=list(MIX.values())))
            with tally.counting(operation.__qualname__):
                operation()


def watch(server: Process, tally: Tally, minutes: float) -> None:
    print("| Minute | Operations | Errors | Least MB | Median MB | Most MB | Threads | Open files |")
    print("|---" * 8 + "|")
    for report in range(1, REPORTS + 1):
        before, sizes = (len(tally.operations), len(tally.errors)), []
        for _ in range(SAMPLES):
            time.sleep(60 * minutes / REPORTS / SAMPLES)
            sizes.append(server.resident_mb())
        counts = np.subtract((len(tally.operations), len(tally.errors)), before)
        row = *counts, *np.percentile(sizes, (0, 50, 100)), server.status("Threads"), server.open_files()
        print(f"| {report * minutes / REPORTS:g} |", *(f"{figure:.0f} |" for figure in row), flush=True)


def _check(failures: object) -> None:
    if failures:
        raise RuntimeError(failures)


def _check_job(errors: list[str | None]) -> None:
    if errors != [None] * JOB:
        raise RuntimeError(errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--minutes", type=float, default=10)
    options, tally, stop = parser.parse_args(), Tally(), threading.Event()
    with tempfile.TemporaryDirectory() as folder, gateway(Path(folder, "store")) as server:
        stock(server, Path(folder, "photos"))
        with ThreadPoolExecutor(options.clients) as pool:
            clients = [pool.submit(press, server, 1 + n, tally, stop) for n in range(options.clients)]
            try:
                watch(server.process, tally, options.minutes)
            finally:
                stop.set()
        for client in clients:
            client.result()
        print(f"\n{len(tally.operations)} operations: {dict(sorted(Counter(tally.operations).items()))}")
        print(f"{len(tally.errors)} errors. The server's peak was {server.process.peak_mb():.0f} MB.")
    if tally.errors:
        raise SystemExit("\n".join(f"{count} x {error}" for error, count in Counter(tally.errors).items()))


if __name__ == "__main__":
    main()
