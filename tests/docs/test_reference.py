"""The reference pages have all that the code offers, and the examples use nothing else."""

import dataclasses
import re
import shlex

import numpy as np
import pytest
from typer.main import get_command

from findling import client
from findling.cli.app import app
from findling.cli.exports import DETECTION_COLUMNS
from findling.client.queries import Wishes
from findling.client.remote.library import RemoteLibrary
from findling.shared.products import Mask
from tests.docs.manual import PAGES, ROOT, examples_of, prose_of, text_of

COMMANDS = get_command(app).commands


def options_of(command):
    return {name for parameter in command.params for name in parameter.opts if name.startswith("--")}


def names_in(page):
    """The words that it sets as code."""
    return set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`]+)`", prose_of(page)))))


def members_of(kind):
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return {name for name in (*vars(kind), *(field.name for field in fields)) if not name.startswith("_")}


def test_the_table_of_commands_is_complete():
    assert set(re.findall(r"^\| `findling (\w+)", text_of("docs/commands.md"), re.MULTILINE)) == set(COMMANDS)


def test_the_commands_page_has_every_option_and_no_other():
    offered = {"--help", "--version"}.union(*map(options_of, COMMANDS.values()))
    assert {name for name in names_in("docs/commands.md") if name.startswith("--")} == offered


def test_every_variable_is_in_the_manual():
    source = "".join(file.read_text("utf-8") for file in ROOT.glob("s*/findling/**/*.py"))
    assert set(re.findall(r'"(FINDLING_[A-Z_]+)"', source)) <= set().union(*map(names_in, PAGES))


def test_the_python_page_has_every_name_and_keyword():
    assert not {*client.__all__, *Wishes.__annotations__} - names_in("docs/python.md")


@pytest.mark.parametrize("kind", [client.Finder, client.Result, client.Detection, RemoteLibrary])
def test_the_python_page_has_every_member(kind):
    assert not members_of(kind) - names_in("docs/python.md")


def test_the_results_page_has_every_field_and_column():
    mask = Mask(0, 0, np.ones((1, 1), np.bool_), (1, 1))
    found = client.Detection("mug", "front", 1, client.Box(0, 0, 1, 1), (0.5, 0.5), 1, 0, 1, np.eye(3), mask)
    line = client.Result("a.pdf", 1, 1, detections=(found,), page=1).to_json()
    assert not {*line, *line["detections"][0], *DETECTION_COLUMNS} - names_in("docs/results.md")


@pytest.mark.parametrize("page", PAGES)
def test_even_examples_that_are_not_run_are_well_formed(page):
    for language, example in examples_of(page):
        if language == "python":
            compile(example, page, "exec")
        elif example.startswith("findling "):
            _, command, *words = shlex.split(example, comments=True)
            assert {word for word in words if word.startswith("--")} <= options_of(COMMANDS[command]), example
