"""A search on this machine's cores."""

import time
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import tee
from typing import NamedTuple

from findling.library.collections import hunt
from findling.library.collections.quarry import candidates, count_pictures
from findling.library.collections.records import Shelf
from findling.library.collections.reports import Haul, Look
from findling.library.collections.stacks import LostShardError, Stacks
from findling.library.collections.standards import Standards
from findling.library.collections.witnesses import witnesses_probe
from findling.library.reports import Progress
from findling.pipeline.indexing.leads import ranked
from findling.pipeline.recogniser import Models, Recogniser
from findling.shared.calibration import Record
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.model import Model
from findling.shared.pictures import Page, page_name, read_scene


class Quarry(NamedTuple):
    probe: Model
    recogniser: Recogniser
    models: Models


def search(
    stacks: Stacks,
    shelf: Shelf,
    quarry: Quarry,
    top: int | None,
    context: Context,
    on_progress: Progress | None,
) -> Haul:
    """`on_progress` takes how many looks are done, and how many are known to be needed."""
    ranking = _ranking(stacks, shelf, quarry.probe, context)
    (listed,) = tee(candidates(stacks.records, shelf, ranking), 1)  # Each copy starts from the first.
    pictures = count_pictures(stacks.records, shelf, ranking)
    standards = Standards(pictures, fixed=context.query.min_score is not None)
    seen: dict[hunt.Step, Look | float] = {}
    while not isinstance(round := hunt.advance(copy(listed), seen, standards, top), Haul):
        errands, probe = (
            round.errands,
            witnesses_probe(stacks, shelf, round.witnesses, context) or quarry.probe,
        )
        if on_progress:
            on_progress(len(seen), len(seen) + len(errands))
        each = replace(context, threads=max(1, context.threads // len(errands)))
        look = partial(_look, stacks, shelf, quarry._replace(probe=probe), each)
        seen |= zip(errands, context.spread(look, list(errands.items())), strict=True)
    return round


def unverified(path: str, page: int | None, reason: str) -> Look:
    label = page_name(path, page)
    cause = reason.removeprefix(f"{label}: ").removeprefix(f"{path}: ")
    return Look(path, page, error=f"{label}: unverified: {cause}")


def _ranking(stacks: Stacks, shelf: Shelf, probe: Model, context: Context) -> Record:
    """It holds nothing: if a shard is merged away meanwhile, it lists them again."""
    done: dict[str, Record] = {}

    def shortlist(key: str) -> None:
        done[key] = stacks.index.shortlist(stacks.open(key), probe, context)

    while True:
        keys = [shard.key for shard in stacks.searchable(shelf)]
        with suppress(LostShardError):
            context.spread(shortlist, [key for key in keys if key not in done])
            return ranked([done[key] for key in keys])


def _look(
    stacks: Stacks, shelf: Shelf, quarry: Quarry, context: Context, errand: tuple[hunt.Step, hunt.Candidate]
) -> Look | float:
    started, (step, (_, lead)) = time.perf_counter(), errand
    try:
        file = stacks.contents(shelf, step.path, lead.hash) if shelf.uploaded else step.path
        source = Page(file, step.page) if step.page else file
        if step.kind != "search":
            return stacks.index.glance(source, lead.places, quarry.probe, context)
        scene = read_scene(source)
    except InputError as error:
        return unverified(step.path, step.page, str(error))
    detections = quarry.recogniser.detect(scene, quarry.models, context)
    return Look(step.path, step.page, scene.size, detections, 1000 * (time.perf_counter() - started))
