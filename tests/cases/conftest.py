"""One case through each of the three interfaces, as JSON lines that can be compared."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from findling.cli.app import app
from findling.client import Example, Finder, InputError, examples_in
from findling.shared.pictures import find_pictures
from tests.cli.processes import Served
from tests.pictures import save

INTERFACES = ("python", "command", "server")
FLAGS = {"most": "--max", "objects": "--object"}


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The address of a private `findling serve all`."""
    home = tmp_path_factory.mktemp("server")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("FINDLING_")]:
            patch.delenv(name)
        served = Served(["serve", "all", "--port", 0], home / "log", FINDLING_STORE=str(home))
    with served:
        yield served.address


@pytest.fixture
def findling():
    """Runs a command in this process."""

    def run(*arguments, status=0, stdin=None):
        outcome = CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)
        assert status in (None, outcome.exit_code), outcome.stderr
        return outcome

    return run


@pytest.fixture(params=["command", "server"])
def command(request, findling):
    """As `findling`, once on this machine and once with --server."""
    where = ["--server", request.getfixturevalue("server")] if request.param == "server" else []
    return lambda *arguments, **expected: findling(*arguments, *where, **expected)


@pytest.fixture
def find(findling, server):
    """`find(examples, *scenes, **keywords)` gives a JSON line for each scene, less its time.

    It goes through every interface, or those of `through=`, and checks that they agree. The examples are
    a picture, a folder, or pictures by name, such as {"tea": array, "soap/front": array}. A picture is
    an array or a path. The keywords are `box`, `mask` and those of `Finder.find`. What the command
    would refuse raises `InputError`, once every interface has refused it.
    """

    def attempt(interface, examples, scenes, keywords):
        if interface == "python":
            return _through_python(examples, scenes, **keywords)
        where = ["--server", server] if interface == "server" else []
        outcome = findling("find", examples, *scenes, "--json", *_options(keywords), *where, status=None)
        assert outcome.exit_code in (0, 2, 3), outcome.stderr
        if not outcome.stdout:
            return outcome.stderr.splitlines()[-1].removeprefix("findling: ")
        return [json.loads(line) for line in outcome.stdout.splitlines()]

    def run(examples, *scenes, through=INTERFACES, **keywords):
        examples, scenes = _on_disk(examples, "example"), [_on_disk(scene, "scene") for scene in scenes]
        if "mask" in keywords:
            keywords["mask"] = _on_disk(keywords["mask"], "mask")
        first, *others = (_timeless(attempt(one, examples, scenes, keywords)) for one in through)
        for interface, other in zip(through[1:], others, strict=True):
            assert other == first, f"{interface} differs from {through[0]}"
        if isinstance(first, str):
            raise InputError(first)
        return first

    return run


def _through_python(examples, scenes, box=None, mask=None, **wishes):
    try:
        finder = Finder(examples_in(examples) if examples.is_dir() else Example(examples, mask=mask, box=box))
        results = finder.find_all(find_pictures(scenes, documents=True).files, **wishes)
    except InputError as error:
        return str(error)
    return [json.loads(json.dumps(result.to_json())) for result in results]


def _on_disk(given, stem):
    """Each gets a folder of its own, so a lone example is always the object "example"."""
    if not isinstance(given, np.ndarray | dict):
        return Path(given)
    folder = Path(f"given-{len(list(Path().glob('given-*')))}")
    if isinstance(given, np.ndarray):
        return save(folder / f"{stem}.png", given, compress_level=1)
    for name, picture in given.items():
        save(folder / f"{name}.png", picture, compress_level=1)
    return folder


def _options(keywords):
    for keyword, value in keywords.items():
        flag = FLAGS.get(keyword, f"--{keyword.replace('_', '-')}")
        if isinstance(value, bool):
            yield from [flag] * value
        elif isinstance(value, tuple | list) and keyword != "objects":
            yield f"{flag}={(':' if len(value) == 2 else ',').join(map(str, value))}"
        else:
            yield from (f"{flag}={one}" for one in (value if isinstance(value, tuple | list) else [value]))


def _timeless(lines):
    return lines if isinstance(lines, str) else [line | {"elapsed_ms": None} for line in lines]
