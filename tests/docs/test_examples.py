"""Each page's examples, run in their order as a reader would, on drawn pictures and private servers."""

import json
import re
import shlex
import subprocess
from functools import cached_property
from string import Template

import pytest

from findling.client import open_library
from tests.docs.manual import examples_of
from tests.tools import program

SHOP, PARTS = "findling add shop objects", "findling add parts objects"
# What each page takes for granted. Calibrations, plug-ins and clusters cost more, and have their own tests.
RUN = {
    "README.md": [],
    "docs/backend.md": [],
    "docs/catalogs.md": [SHOP],
    "docs/collections.md": [SHOP],
    "docs/commands.md": [PARTS, f"{SHOP} --server HOST:PORT"],
    "docs/evaluating.md": [SHOP],
    "docs/explaining.md": [SHOP],
    "docs/guides/archive.md": [],
    "docs/guides/counting.md": [],
    "docs/guides/locating.md": [],
    "docs/http.md": [],
    "docs/python.md": [f"{SHOP} --server HOST:PORT"],
    "docs/reading.md": ["findling read glyphs label.png --font font.ttf --characters A0247"],
    "docs/results.md": [PARTS],
    "docs/sketches.md": [],
    "docs/stages.md": [],
    "docs/tracking.md": [SHOP],
}
GRPC, HTTP = re.compile(r"(localhost|127\.0\.0\.1):50051|HOST:PORT"), "http://127.0.0.1:8080"
ELSEWHERE = {"~/Pictures": "holiday", "/mnt/archive": "archive"}
FRAGMENT = "context.answer("  # Part of a stage, which cannot run alone.
FOUND = re.compile(r'\d x \S|"score"| found at ')


class Reader:
    """Types what a page shows, with the places that it names swapped for private ones."""

    def __init__(self, fixture, environment, capsys):
        self._fixture, self._environment, self._capsys = fixture, environment, capsys
        self._names, self._variables = {}, {}

    def python(self, block):
        if FRAGMENT not in block:
            exec(self._private(block), self._names)
            assert self._capsys.readouterr().out or "print(" not in block, block

    def sh(self, line):
        if line.startswith("findling serve"):
            return  # The private servers stand in.
        if setting := re.fullmatch(r"export FINDLING_SERVER=(\S+)", line):
            self._environment.setenv("FINDLING_SERVER", self._private(setting[1]))
        elif capture := re.fullmatch(r"(\w+)=\$\((findling .*)\)", line):
            self._variables[capture[1]] = self._findling(capture[2]).strip()
        elif line.startswith("findling "):
            self._findling(line)
        elif line.startswith("curl "):
            self._curl(line)

    def leave(self):
        if "_server" in vars(self):
            with open_library(server=self._server) as library:
                for catalog in library.catalogs():
                    library.remove(catalog.name)

    def _findling(self, line):
        _, command, *words = self._words(line)
        printed = self._fixture("findling")(command, *words).stdout
        assert command not in ("find", "detect", "search", "track") or FOUND.search(printed), line
        return printed

    def _curl(self, line):
        _, *words = self._words(line.replace("JOB", "$job"))
        assert [word for word in words if "://" in word] == [words[-1]]
        assert words[-1].startswith(self._url)
        command = [program("curl"), "--noproxy", "*", "--silent", "--fail-with-body", *words]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, (line, done.stdout)
        if words[-1].endswith("/jobs"):
            self._variables["job"] = json.loads(done.stdout)["id"]

    def _words(self, line):
        words = shlex.split(Template(self._private(line)).substitute(self._variables), comments=True)
        assert not any(word.startswith(("/", "~")) for word in words), "the example leaves its folder"
        return words

    def _private(self, text):
        for place, stand_in in ELSEWHERE.items():
            text = text.replace(place, stand_in)
        return GRPC.sub(lambda _: self._server, re.sub(re.escape(HTTP), lambda _: self._url, text))

    @cached_property
    def _server(self):
        return self._fixture("server")

    @cached_property
    def _url(self):
        return str(self._fixture("http").base_url).rstrip("/")


@pytest.fixture
def reader(request, folder, monkeypatch, capsys):
    yield (reader := Reader(request.getfixturevalue, monkeypatch, capsys))
    reader.leave()


@pytest.mark.parametrize("page", RUN)
def test_the_examples_work(page, reader):
    examples = list(examples_of(page))
    assert examples
    for line in RUN[page]:
        reader.sh(line)
    for language, example in examples:
        getattr(reader, language)(example)
