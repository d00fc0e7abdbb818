"""Catalogs of one object, each with scenes that show it and many more that show other things."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.sets import Bench
from benchmarks.trials import truth_of, views_of
from findling.shared.views import View

CATALOGS = 20  # Of each set at least, and one for each of its objects.
VIEWS = (1, 1, 1, 3, 1, 1, 12)  # Catalogs take turns to have at most so many.
PRESENT, ABSENT, ELSEWHERE = 16, 50, 20  # The most scenes with it, of its set without it, and of other sets.


class Lone(NamedTuple):
    name: str
    """The set that its views come from."""
    views: list[View]
    truth: dict[Path, list[dict]]


def lone_trials(bench: Bench, names: tuple[str, ...], seed: int) -> Iterator[Lone]:
    rng = np.random.default_rng(seed)
    truths = {name: truth_of(bench.folder(name, seed)) for name in names}
    for name, truth in truths.items():
        # Sets of one family share their objects, and the printed ones are cut from others' backgrounds.
        others = [
            path for other in truths if other.split("-")[0] != name.split("-")[0] for path in truths[other]
        ]
        others = [] if name.startswith("printed") else others
        for views in _catalogs(bench.folder(name, seed), rng):
            notes = {
                path: [note for note in notes if note["object"] == views[0].object]
                for path, notes in truth.items()
            }
            present = _some([path for path in notes if notes[path]], PRESENT, rng)
            absent = _some([path for path in notes if not notes[path]], ABSENT * len(truth) // 100, rng)
            scenes = [*present, *absent, *_some(others, ELSEWHERE - len(absent) // 4, rng)]
            yield Lone(name, views, {path: notes.get(path, []) for path in scenes})


def _catalogs(folder: Path, rng: np.random.Generator) -> Iterator[list[View]]:
    """An object's first view is left out where it has others, as the collections' benchmark asks for it."""
    objects = defaultdict(list)
    for view in views_of(folder):
        objects[view.object].append(view)
    owned = [views[1:] or views for views in objects.values()]
    for number in range(max(len(owned), min(CATALOGS, sum(map(len, owned))))):
        yield _some(owned[number % len(owned)], VIEWS[number % len(VIEWS)], rng)


def _some(items: list, most: int, rng: np.random.Generator) -> list:
    return [items[row] for row in rng.permutation(len(items))[:most]]
