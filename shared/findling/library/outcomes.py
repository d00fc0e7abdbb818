"""The outcomes of calibration, which a catalog's versions carry along as views are added and removed."""

import json
import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from findling.library.blobs import Blobs
from findling.library.store import Store
from findling.library.versions import Version, file_hash
from findling.pipeline.archive import DamagedError, pack_record, unpack_record
from findling.pipeline.calibration.rounds import Calibration
from findling.pipeline.recogniser import Recogniser
from findling.shared.calibration import Brief, Listing, Record, Tuning
from findling.shared.findings import Findings

_STAMP, _KEY, _BRIEF = "calibration.stamp", "calibration.key", "calibration.brief"

log = logging.getLogger(__name__)


class _Kept(NamedTuple):
    outcome: Record
    labels: dict[str, Any]


class Outcomes:
    """Those of one route, which `route` names apart from its versions."""

    def __init__(self, store: Store, recogniser: Recogniser, route: str) -> None:
        self._store, self._recogniser, self._route = store, recogniser, route

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration(self._recogniser)

    @property
    def stamp(self) -> str:
        return self.calibration.stamp if self._recogniser.calibrates else ""

    def tuning(self, version: Version) -> Tuning:
        """Empty, unless these very stages calibrated it."""
        if not (version.outcomes and self._recogniser.calibrates):
            return {}
        if kept := self._read(version, _STAMP, self.stamp):
            with suppress(DamagedError):
                return self._tuning(kept.outcome, version)
        log.warning(
            "the catalog's calibration is stale, lost or of another pipeline, and is not used: "
            "calibrate it again"
        )
        return {}

    def earlier(self, version: Version) -> Record | None:
        """Its outcome, if it is sound and a new calibration may build on it."""
        kept = self._read(version, _KEY, self.calibration.key)
        return kept.outcome if kept and self.findings(version) else None

    def findings(self, version: Version) -> tuple[Findings, Brief] | None:
        """What the calibration that is in use found, and what it was asked."""
        if (kept := self._read(version, _STAMP, self.stamp)) is None:
            return None
        with suppress(DamagedError), _distrusted():
            views, backgrounds, false_hits = json.loads(kept.labels[_BRIEF])
            brief = Brief(tuple(map(Listing._make, views)), tuple(backgrounds), false_hits)
            return self.calibration.calibrator.findings(brief, kept.outcome), brief
        return None

    def keep(self, outcome: Record, brief: Brief, holder: str) -> dict[str, str]:
        """Store an outcome, and give its item of `Version.outcomes`."""
        asked = json.dumps([brief.views, brief.backgrounds, brief.false_hits]).encode()
        labels = {_STAMP: np.array(self.stamp), _KEY: np.array(self.calibration.key), _BRIEF: np.array(asked)}
        return {self._route: self._put(pack_record(dict(sorted(outcome.items())) | labels), holder)}

    def take(self, file: bytes, version: Version, holder: str) -> str:
        """Store an outcome from elsewhere, and give its hash. One that is unsound raises `DamagedError`."""
        outcome, labels = _unpacked(file)
        if labels[_STAMP] == self.stamp:
            self._tuning(outcome, version)
        return self._put(file, holder)

    def _put(self, file: bytes, holder: str) -> str:
        hash = file_hash(file)
        self._store.reserve(holder, {"outcome": {hash: _blob(hash)}})
        self._store.blobs.put(_blob(hash), file)
        return hash

    def _tuning(self, outcome: Record, version: Version) -> Tuning:
        with _distrusted():
            tuning = self.calibration.calibrator.tuning(outcome, listings := version.listings)
        for adjustment in tuning.values():
            taught = {view.object for view in listings if view.key not in adjustment.left_out}
            if len(taught) < len({view.object for view in listings}):
                raise DamagedError("it leaves out every view of an object")
        return tuning

    def _read(self, version: Version, label: str, wanted: str) -> _Kept | None:
        if hash := version.outcomes.get(self._route):
            with suppress(DamagedError):
                kept = _unpacked(outcome_file(self._store.blobs, hash) or b"")
                return kept if kept.labels[label] == wanted else None
        return None


def outcome_file(blobs: Blobs, hash: str) -> bytes | None:
    """An outcome as it is stored, unless it is lost or damaged."""
    file = blobs.get(_blob(hash))
    return file if file and file_hash(file) == hash else None


def _unpacked(file: bytes) -> _Kept:
    with _distrusted():
        record = unpack_record(file)
        if any(math.prod(max(side, 1) for side in one.shape) > len(file) for one in record.values()):
            raise DamagedError("an array has more rows than the file has bytes")
        record.setdefault(_BRIEF, np.array(b""))  # The first format kept none.
        return _Kept(record, {name: record.pop(name).item() for name in (_STAMP, _KEY, _BRIEF)})


@contextmanager
def _distrusted() -> Iterator[None]:
    """An imported outcome may hold any arrays, and a calibrator meets wrong ones with any exception."""
    try:
        with np.errstate(all="ignore"):
            yield
    except Exception as error:
        raise DamagedError(f"its arrays are not a calibration's ({error})") from error


def _blob(hash: str) -> str:
    return f"outcomes/{hash}"
