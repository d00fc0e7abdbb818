"""What a search looks for, and the files that may show it."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from findling.library.collections.hunt import Candidate
from findling.library.collections.records import Records, Shelf
from findling.library.curator import Curator
from findling.library.versions import Version, check_objects
from findling.pipeline.indexing.leads import leads_in
from findling.pipeline.indexing.shards import hashes_in
from findling.pipeline.recogniser import Recogniser
from findling.shared.calibration import Record
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.model import Model
from findling.shared.query import Query
from findling.shared.views import EnrolledView, View

if TYPE_CHECKING:
    from findling.pipeline.indexing.index import Index

Item = TypeVar("Item")

MOST_VIEWS = 16  # Of an object's, so many shortlist. All of them verify.
_LOOK_UP = 500  # Leads whose files are looked up together.


def sought(objects: Collection[str], query: Query) -> str:
    """The one object that a search is for. It refuses what no index can answer."""
    if query.ignore_colour:
        raise InputError("a collection's index goes by colour, and cannot ignore it: use find on its folders")
    check_objects(query.objects, objects)
    if len(wanted := query.objects or sorted(objects)) != 1:
        raise InputError(f"a search is for one object, and there are {len(wanted)}: choose one by its name")
    return wanted[0]


def stored_views(curator: Curator, version: Version, object: str) -> list[EnrolledView]:
    entries = _spread([entry for entry in version.reported if entry.object == object])
    return [curator.derived.stored(entry) or EnrolledView(curator.view(entry)) for entry in entries]


def probe_of(index: "Index", views: Sequence[EnrolledView], enroller: Recogniser, context: Context) -> Model:
    """Views that the default route has enrolled are taken as they are."""
    if not (photos := sorted((one for one in views if not one.view.sketch), key=lambda one: one.view.name)):
        raise InputError(
            "a collection's index keeps no outlines to match a sketch with: use find on its folders"
        )
    usable = enroller.enrolment_key == index.recogniser.enrolment_key
    chosen = [one if usable else EnrolledView(one.view) for one in _spread(photos)]
    chosen += [EnrolledView(_mirrored(one.view)) for one in chosen if context.query.mirror]
    plain = replace(context, query=Query())
    return index.probe(
        [index.recogniser.enrol(e.view, plain) if e.features is None else e for e in chosen], plain
    )


def candidates(records: Records, shelf: Shelf, ranking: Record) -> Iterator[Candidate]:
    """Each file with the contents of each lead, in order. A deleted picture has none."""
    met = set()
    for start in range(0, len(ranking["pages"]), _LOOK_UP):
        leads, paths = list(leads_in(ranking, slice(start, start + _LOOK_UP))), dict[str, list[str]]()
        for file in records.with_hashes(shelf, {lead.hash for lead in leads}):
            paths.setdefault(file.hash, []).append(file.path)
        for lead in leads:
            for path in paths.get(lead.hash, ()):
                if (path, lead.page) not in met:
                    met.add((path, lead.page))
                    yield Candidate(path, lead)


def count_pictures(records: Records, shelf: Shelf, ranking: Record) -> int:
    """Its files, and their further pages. A shard may still hold those of a file that was forgotten."""
    if not (further := ranking["pages"] > 1).any():
        return records.count(shelf)
    pages = set(zip(hashes_in(ranking["hashes"][further]), ranking["pages"][further].tolist(), strict=True))
    counts = Counter(hash for hash, _ in pages)
    return records.count(shelf) + sum(counts[file.hash] for file in records.with_hashes(shelf, counts))


def _spread(views: Sequence[Item]) -> list[Item]:
    return list(views[:: -(-len(views) // MOST_VIEWS)])


def _mirrored(view: View) -> View:
    pixels, mask = view.pixels[:, ::-1].copy(), view.mask[:, ::-1].copy()
    return replace(view, name=f"{view.name} mirrored", pixels=pixels, mask=mask)
