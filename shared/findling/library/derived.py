"""Enrolled views and models: kept under a key of all that they depend on, and made again when absent."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

import numpy as np

from findling.library.examples import blaming, cut_view
from findling.library.originals import Originals, file_key
from findling.library.outcomes import Outcomes
from findling.library.photos import Decoded, spread_by_photo
from findling.library.reports import StoreError
from findling.library.store import Store
from findling.library.versions import Entry, Original, Version, is_calibrated
from findling.pipeline.archive import DamagedError, pack_enrolled, unpack_enrolled
from findling.pipeline.calibration.rounds import tuned
from findling.pipeline.operators import Operator, fingerprint
from findling.pipeline.recogniser import Models, Recogniser
from findling.shared import extent, sketches
from findling.shared.calibration import Adjustment, Tuning
from findling.shared.context import Context
from findling.shared.model import Model
from findling.shared.pictures import Picture, read_picture
from findling.shared.views import WORKING_AREA, EnrolledView, View

_CUTTING = extent.VERSION, sketches.VERSION, WORKING_AREA  # With an entry, these settle its view.


@runtime_checkable
class Sparing(Protocol):
    """A learner that reads only the first points of each view."""

    def points_read(self, views: int) -> int:
        """How many, if its object has so many views. It must not rise with them."""


class Derived:
    """What one recogniser makes of the contents of a store."""

    def __init__(self, store: Store, recogniser: Recogniser) -> None:
        self.recogniser = recogniser
        self._store, self.originals = store, Originals(store.blobs)
        self._enrolment = fingerprint(_CUTTING, recogniser.enrolment_key)
        # Roles name the route without its versions: an upgrade supersedes blobs, and another route does not.
        self._route = fingerprint([(op.step.stage, op.name, op.settings) for op in recogniser.operators])
        self.outcomes = Outcomes(store, recogniser, self._route)

    def model_key(self, version: str, learner: Operator) -> str:
        """The key of the blob that holds this model of the version with this key."""
        # Calibration ties a model to the whole route. Until then, routes share what they have in common.
        tie = [self.outcomes.stamp] if is_calibrated(version) else []
        return f"models/{fingerprint(version, _CUTTING, self.recogniser.model_key(learner), *tie)}"

    def stored_models(self, version: Version) -> Models | None:
        """The models, if all are there. This writes nothing, and needs no hold."""
        found = {
            op.key: self._store.blobs.get_model(self.model_key(version.key, op))
            for op in self.recogniser.learners
        }
        models = {key: model for key, model in found.items() if model}
        return models if len(models) == len(found) else None

    def models(self, version: Version, holder: str, context: Context) -> Models:
        """The models of a version that is pinned, compiling those that are missing."""
        return {op.key: self._model(version, op, holder, context) for op in self.recogniser.learners}

    def compile(self, version: Version, learner: Operator, tuning: Tuning, context: Context) -> Model:
        """A new model of a version whose views are held."""
        entries = {entry.key: entry for entry in version.entries.values()}
        left_out = tuning.get(learner.step.stage, Adjustment()).left_out
        photos = Counter(e.slot.object for e in entries.values() if not (e.sketch or e.key in left_out))

        def lesson(key: str) -> EnrolledView:
            return _abridged(self.enrolled(entries[key], context), learner, photos[entries[key].slot.object])

        self._enrol_siblings(version, context)
        return tuned(learner, list(entries), lesson, tuning, context)

    def hold_views(self, version: Version, holder: str) -> None:
        self._store.reserve(holder, self._enrolled_blobs(version.entries.values()))

    def enrolled(self, entry: Entry, context: Context, decoded: Decoded | None = None) -> EnrolledView:
        """A view that is held. Afterwards it is in the blob `enrolled_key(entry)`."""

        def cut() -> View:
            mask = self.originals.file(entry, entry.mask) if entry.mask else None
            return _cut(entry, decoded() if decoded else self._decode(entry), mask)

        with blaming(f"the stored view {entry.object}/{entry.view}"):
            return self._enrolled(entry, cut, context)

    def stored(self, entry: Entry) -> EnrolledView | None:
        """The view, if it is there and sound. This needs no hold."""
        with suppress(DamagedError):
            return unpack_enrolled(self._store.blobs.get(self.enrolled_key(entry)) or b"")
        return None

    def enrolled_key(self, entry: Entry) -> str:
        return f"enrolled/{fingerprint(entry.key, self._enrolment)}"

    def admit(self, originals: Sequence[Original], holder: str) -> None:
        """Hold these, so that they can be enrolled and kept."""
        files = {hash: file_key(hash) for original in originals for hash in original.files}
        self._store.reserve(holder, {"file": files} | self._enrolled_blobs(o.entry for o in originals))

    def enrol(self, original: Original, decoded: Decoded, context: Context) -> None:
        """Enrol an original that was admitted, unless that was done before."""
        self._enrolled(original.entry, lambda: _cut(original.entry, decoded(), original.mask), context)

    def _model(self, version: Version, learner: Operator, holder: str, context: Context) -> Model:
        key, blobs = self.model_key(version.key, learner), self._store.blobs
        if model := blobs.get_model(key):
            return model
        role = f"model {self.recogniser.learners.index(learner)} of {self._route}"
        self._store.reserve(holder, {role: {version.key: key}})
        self.hold_views(version, holder)
        blobs.put_model(key, self.compile(version, learner, self.outcomes.tuning(version), context))
        if model := blobs.get_model(key):  # Mapped, it leaves the memory to the next learner.
            return model
        raise StoreError(f"the store lost the blob {key} as soon as it was written")

    def _enrolled(self, entry: Entry, cut: Callable[[], View], context: Context) -> EnrolledView:
        if (enrolled := self.stored(entry)) is None:
            enrolled = self.recogniser.enrol(cut(), context)
            self._store.blobs.put(self.enrolled_key(entry), pack_enrolled(enrolled))
        return enrolled

    def _enrol_siblings(self, version: Version, context: Context) -> None:
        """Make the missing views that share a photo. One by one, each would decode it."""
        uses = Counter(entry.picture for entry in version.entries.values())

        def enrol(entry: Entry, decoded: Decoded) -> None:
            if not self._store.blobs.has(self.enrolled_key(entry)):
                self.enrolled(entry, context, decoded)

        siblings = [entry for entry in version.entries.values() if uses[entry.picture] > 1]
        spread_by_photo(enrol, siblings, lambda entry: entry.picture, self._decode, context)

    def _decode(self, entry: Entry) -> Picture:
        return read_picture(self.originals.file(entry, entry.picture))

    def _enrolled_blobs(self, entries: Iterable[Entry]) -> dict[str, dict[str, str]]:
        return {f"enrolment of {self._route}": {entry.key: self.enrolled_key(entry) for entry in entries}}


def _abridged(enrolled: EnrolledView, learner: Operator, siblings: int) -> EnrolledView:
    """Only what this learner reads of a view, since a large catalog's views fill the memory."""
    parts: dict[str, Any] = dict.fromkeys({"features", "regions"} - set(learner.learns_from))
    if isinstance(sparing := learner.implementation, Sparing) and enrolled.features is not None:
        first = np.arange(min(len(enrolled.features), sparing.points_read(max(siblings, 1))))
        parts.setdefault("features", enrolled.features[first])  # A copy, so the rest is freed.
    return replace(enrolled, **parts)


def _cut(entry: Entry, picture: Picture, mask: bytes | None) -> View:
    return cut_view(entry.example(picture.pixels, mask), picture)
