"""The outcomes of calibration, which a catalog's versions carry along as views are added and removed."""

import logging
from contextlib import suppress
from functools import cached_property

import numpy as np

from findling.library.store import Store
from findling.library.versions import Version, file_hash
from findling.pipeline.archive import DamagedError, pack_record, unpack_record
from findling.pipeline.calibration.rounds import Calibration
from findling.pipeline.recogniser import Recogniser
from findling.shared.calibration import Record, Tuning

_STAMP, _KEY = "calibration.stamp", "calibration.key"

log = logging.getLogger(__name__)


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
        if self._route not in version.outcomes:
            return {}
        if (outcome := self._read(version, _STAMP, self.stamp)) is None:
            log.warning("the catalog's calibration is stale or lost, and is not used: calibrate it again")
            return {}
        return self.calibration.calibrator.tuning(outcome, version.listings)

    def earlier(self, version: Version) -> Record | None:
        """Its outcome, if a new calibration may build on it."""
        return self._read(version, _KEY, self.calibration.key)

    def keep(self, outcome: Record, holder: str) -> dict[str, str]:
        """Store an outcome, and give its item of `Version.outcomes`."""
        labels = {_STAMP: np.array(self.stamp), _KEY: np.array(self.calibration.key)}
        file = pack_record(dict(sorted(outcome.items())) | labels)
        hash = file_hash(file)
        self._store.reserve(holder, {"outcome": {hash: _blob(hash)}})
        self._store.blobs.put(_blob(hash), file)
        return {self._route: hash}

    def _read(self, version: Version, label: str, wanted: str) -> Record | None:
        if hash := version.outcomes.get(self._route):
            with suppress(DamagedError):
                record = unpack_record(self._store.blobs.get(_blob(hash)) or b"")
                labels = {name: record.pop(name).item() for name in (_STAMP, _KEY)}
                return record if labels[label] == wanted else None
        return None


def _blob(hash: str) -> str:
    return f"outcomes/{hash}"
