"""Each feature as a user of each interface asks for it. One that finds things gives their number."""

import json
from collections.abc import Callable, Iterable, Sized
from pathlib import Path

import httpx

from benchmarks.gateways import finished
from benchmarks.processes import FINDLING, Run, run
from benchmarks.workloads import Inputs
from findling import client


class Python:
    """Each call opens the library and builds its finder, as a command has to."""

    def __init__(self, open_library: Callable[[], "client.Library"]) -> None:
        self._open = open_library

    def add(self, name: str, inputs: Inputs) -> int:
        with self._open() as library:
            return len(library.add(name, client.examples_in(inputs.objects)).added)

    def find(self, name: str, inputs: Inputs) -> int:
        with self._open() as library:
            return _found(library.finder_of(client.examples_in(inputs.objects)).find_all(inputs.scenes))

    def detect(self, name: str, inputs: Inputs) -> int:
        with self._open() as library:
            return _found(library.finder(name).find_all(inputs.scenes))

    def calibrate(self, name: str, inputs: Inputs) -> None:
        with self._open() as library:
            library.calibrate(name)

    def index(self, name: str, inputs: Inputs) -> int:
        with self._open() as library:
            return library.collection(name).index([inputs.folder / "scenes"]).encoded

    def search(self, name: str, inputs: Inputs) -> int:
        with self._open() as library:
            return _found(library.collection(name).search(inputs.examples[0]))

    def track(self, name: str, inputs: Inputs) -> int:
        tracker = client.Tracker(client.Finder(client.examples_in(inputs.objects)))
        return _found(tracker.track(inputs.scenes[0]))

    def read(self, name: str, inputs: Inputs) -> int:
        return _found(client.Reader(client.font_examples(inputs.examples[0])).find_all(inputs.scenes))


class Command:
    last: Run

    def __init__(self, store: Path) -> None:
        self._store, self._output = store, store.with_suffix(".out")

    def add(self, name: str, inputs: Inputs) -> None:
        self._run("add", name, inputs.objects)

    def find(self, name: str, inputs: Inputs) -> int:
        return self._finding("find", inputs.objects, *inputs.scenes)

    def detect(self, name: str, inputs: Inputs) -> int:
        return self._finding("detect", name, *inputs.scenes)

    def calibrate(self, name: str, inputs: Inputs) -> None:
        self._run("calibrate", name, "--report", self._store.with_name(f"{name}.html"))

    def index(self, name: str, inputs: Inputs) -> int:
        return json.loads(self._run("index", name, inputs.folder / "scenes", "--json"))["encoded"]

    def search(self, name: str, inputs: Inputs) -> int:
        return self._finding("search", name, inputs.examples[0])

    def track(self, name: str, inputs: Inputs) -> int:
        return self._finding("track", inputs.objects, inputs.scenes[0])

    def read(self, name: str, inputs: Inputs) -> int:
        return self._finding("read", "--font", inputs.examples[0], *inputs.scenes)

    def _run(self, *arguments: object) -> str:
        self.last = run([*FINDLING, *arguments], self._output, FINDLING_STORE=self._store, FINDLING_SERVER="")
        return self._output.read_text()

    def _finding(self, *arguments: object) -> int:
        return _found_in(self._run(*arguments, "--json"))


class Http:
    def __init__(self, http: httpx.Client) -> None:
        self._http = http

    def add(self, name: str, inputs: Inputs) -> int:
        return len(self._post("/views", {"catalog": name}, example=inputs.examples).json()["added"])

    def find(self, name: str, inputs: Inputs) -> int:
        return _found_in(self._post("/find", {}, example=inputs.examples, scene=inputs.scenes).text)

    def detect(self, name: str, inputs: Inputs) -> int:
        return _found_in(self._post("/detect", {"catalog": name}, scene=inputs.scenes).text)

    def calibrate(self, name: str, inputs: Inputs) -> None:
        job = finished(self._http, self._post("/calibrations", {"catalog": name}))
        self._http.get(f"/jobs/{job}/report")

    def index(self, name: str, inputs: Inputs) -> None:
        finished(self._http, self._post("/collections", {"collection": name}, picture=inputs.scenes))

    def search(self, name: str, inputs: Inputs) -> int:
        hits = self._post("/search", {"collection": name}, example=inputs.examples).json()["hits"]
        return _found(hit["detections"] for hit in hits)

    def _post(self, path: str, fields: dict[str, str], **files: list[Path]) -> httpx.Response:
        parts = [(field, (file.name, file.read_bytes())) for field, some in files.items() for file in some]
        return self._http.post(path, data=fields, files=parts)


def _found(results: Iterable[Sized]) -> int:
    return sum(map(len, results))


def _found_in(lines: str) -> int:
    return _found(json.loads(line)["detections"] for line in lines.splitlines())
