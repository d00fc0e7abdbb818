"""The default encoder and segmenter, and the indexer of what each of them makes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import entry_points

import cv2
import numpy as np

from findling.pipeline.blas import serial_blas
from findling.pipeline.indexing.leads import by_picture
from findling.pipeline.indexing.screen import Screen
from findling.pipeline.indexing.shards import joined, picture_shard, tables_of
from findling.pipeline.operators import fingerprint
from findling.pipeline.recogniser import Recogniser
from findling.shared.arrays import Array, Bytes
from findling.shared.calibration import Record
from findling.shared.context import Context
from findling.shared.indexing import Indexer, Leads
from findling.shared.model import Model
from findling.shared.pictures import Page, Source, pages_of, read_reduced
from findling.shared.products import Features, Regions, Scene
from findling.shared.views import EnrolledView, View

VERSION = "1"
USUAL_AREA = 800 * 600  # A picture of this many pixels has a budget of 1.
# The budget grows with this power of the area: the size of the index, against the smallest object.
BUDGET_GROWTH = 1 / 3
# The encoder sees a usual picture at this size, which grows with the root of the area.
WORKING_AREA = 150_000
VIEW_AREA = 2500  # A view is taken apart at about the size that groups have.
READ_AREA = 2_000_000  # A larger picture is decoded at a reduced size, of at least so many pixels.


class Index:
    """Makes shards and searches them. It is the same whichever route verifies, and safe across threads."""

    def __init__(self) -> None:
        self.recogniser = Recogniser()
        makers = {operator.makes: operator for operator in self.recogniser.operators}
        self._encoder, self._segmenter = makers["features"], makers["regions"]
        self.screen = Screen()
        offered = entry_points(group="findling.indexing")
        self.indexers: dict[str, Indexer] = {name: offered[name].load()() for name in ("jets", "regions")}
        versions = [indexer.version for indexer in self.indexers.values()]
        self.recipe = fingerprint(VERSION, self._encoder.key, self._segmenter.key, versions)
        """Differs between indexes whose shards may differ."""

    def digest(self, file: bytes, hash: str, context: Context) -> Model:
        """The shard of one file, with all its pages."""
        return joined([self._picture(source, hash, context) for source in pages_of(file)])

    def features(self, scene: Scene, size: tuple[int, int], context: Context) -> Features:
        """The points of a picture of this size, found in a small copy. `scene` may be reduced already."""
        area = WORKING_AREA * max(1.0, math.sqrt(math.prod(size) / USUAL_AREA))
        small = _resized(scene.pixels, min(1.0, math.sqrt(area / math.prod(scene.size))))
        found: Features = self._encoder.run({"scene": small}, None, context)
        zooms = np.divide(size, small.size)
        return replace(found, points=found.points * zooms, scales=found.scales * zooms.mean())

    @serial_blas()
    def probe(self, views: Sequence[EnrolledView], context: Context) -> Model:
        """What the index looks for: one object, whose views `recogniser` has enrolled."""
        small = [replace(one, regions=self.segmented(one.view, context)) for one in views]
        parts = {"screen": self.screen.compile(views, context)}
        for name, indexer in self.indexers.items():
            parts |= {f"{name} {n}": probe for n, probe in enumerate(indexer.compile(small, context))}
        return _whole(parts)

    def screen_of(self, views: Sequence[View], context: Context) -> Model:
        """A probe that serves only to glance."""
        return _whole({"screen": self.screen.compile(list(map(EnrolledView, views)), context)})

    @serial_blas()
    def shortlist(self, shard: Model, probe: Model, context: Context) -> Record:
        """A row for each picture of the shard, for `ranked`."""
        tables, parts = shard.opened(tables_of), probe.opened(_parts)

        def leads(part: str) -> Leads:
            name, _ = part.split()
            return self.indexers[name].shortlist(tables[name], parts[part], context)

        found = context.spread(leads, [part for part in parts if part != "screen"])
        return by_picture(found, shard, parts["screen"].arrays["listed.sizes"])

    def glance(self, source: Source, places: Record, probe: Model, context: Context) -> float:
        """How likely a picture is to show the object in one of a lead's places."""
        return self.screen.score(source, places, probe.opened(_parts)["screen"], context)

    def segmented(self, view: View, context: Context) -> Regions:
        zoom = min(1.0, math.sqrt(VIEW_AREA / view.mask.sum()))
        return self.recogniser.segment(_resized(view.pixels, zoom), context)

    @serial_blas()
    def _picture(self, source: Source, hash: str, context: Context) -> Model:
        scene, size = read_reduced(source, READ_AREA)
        regions = replace(self.recogniser.segment(scene, context), scene_size=size)
        products = {"features": self.features(scene, size, context), "regions": regions}
        budget = max(1.0, (math.prod(size) / USUAL_AREA) ** BUDGET_GROWTH)
        rows = {
            name: one.compress(products[one.reads[0]], size, budget) for name, one in self.indexers.items()
        }
        return picture_shard(hash, source.number if isinstance(source, Page) else 0, size, rows)


def _resized(pixels: Bytes, zoom: float) -> Scene:
    size = [max(1, round(side * zoom)) for side in pixels.shape[1::-1]]
    return Scene(np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8))


def _whole(parts: Mapping[str, Model]) -> Model:
    return Model({f"{part}/{name}": a for part in parts for name, a in parts[part].arrays.items()})


def _parts(arrays: Mapping[str, Array]) -> dict[str, Model]:
    parts: dict[str, dict[str, Array]] = {}
    for whole, array in arrays.items():
        part, name = whole.split("/", 1)
        parts.setdefault(part, {})[name] = array
    return {part: Model(own) for part, own in parts.items()}
