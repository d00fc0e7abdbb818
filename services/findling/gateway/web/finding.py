"""Searching scenes while the caller waits."""

from itertools import chain, islice

from fastapi import APIRouter

from findling.gateway.web.admission import Gateway, Searching
from findling.gateway.web.answers import LINES, Lines, line_of
from findling.gateway.web.forms import Catalog, Multipart, Scenes, Target, Wanted
from findling.library.backend.backend import Backend
from findling.library.backend.searches import Search
from findling.library.examples import blaming
from findling.shared.context import Context

router = APIRouter(tags=["Finding"])


class Detect(Wanted, Scenes, Catalog):
    pass


class Find(Target, Scenes):
    pass


@router.post("/detect", **LINES)
def detect(form: Multipart[Detect], backend: Gateway, context: Searching) -> Lines:
    """Find a catalog's objects in scenes."""
    return _lines(backend, Search(form.catalog, "", form.query), form, context)


@router.post("/find", **LINES)
def find(form: Multipart[Find], backend: Gateway, context: Searching) -> Lines:
    """Find the examples' objects in scenes, with no catalog."""
    with form.search(backend, context) as search:
        return _lines(backend, search, form, context)


def _lines(backend: Backend, search: Search, form: Scenes, context: Context) -> Lines:
    """As with the command, one scene that fails is an error, and one among many is a line."""
    scenes = form.uploads()
    first = list(islice(scenes, 2))
    if len(first) > 1:
        return Lines(map(line_of, backend.detect_all(((search, s) for s in chain(first, scenes)), context)))
    outcome = backend.detect(search, first[0], context)
    with blaming(outcome.name):
        if error := outcome.error:
            raise error
    return Lines([line_of(outcome)])
