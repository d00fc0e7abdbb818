"""Calibrating a stored catalog on this process's threads."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from findling.library.curator import Curator, searchable
from findling.library.store import LEASE, Store
from findling.library.versions import Version, file_hash
from findling.pipeline.archive import DamagedError, pack_record, unpack_record
from findling.pipeline.calibration.report import CalibrationReport, report_of
from findling.pipeline.calibration.rounds import Ledger, RoundProgress, check_photos
from findling.pipeline.operators import fingerprint
from findling.pipeline.recogniser import Models
from findling.shared.calibration import Brief, Record, Tuning
from findling.shared.context import Context
from findling.shared.findings import Findings
from findling.shared.views import View


def calibrate(
    curator: Curator,
    catalog: str,
    backgrounds: Sequence[bytes],
    false_hits: float,
    context: Context,
    on_progress: RoundProgress | None = None,
) -> CalibrationReport:
    outcomes, files = curator.derived.outcomes, {file_hash(file): file for file in backgrounds}
    with curator.store.holder() as holder:
        version = searchable(catalog, curator.catalogs.pin(catalog, holder, LEASE))
        brief = Brief(version.listings, tuple(sorted(files)), false_hits)
        name = fingerprint(outcomes.calibration.key, brief.backgrounds, false_hits)
        ledger = _StoredLedger(curator.store, holder, version, name)
        views = StoredViews(curator, version, holder, files)
        earlier = outcomes.earlier(version)
        outcome = outcomes.calibration.outcome(brief, earlier, views, context, on_progress, ledger)
        report = views.conclude(catalog, brief, outcome, context)
    curator.store.sweep()
    return report


class LastCalibration(NamedTuple):
    report: CalibrationReport
    stale: bool
    """Whether views were added, changed or removed since."""


def last_calibration(curator: Curator, catalog: str, context: Context) -> LastCalibration | None:
    """The calibration that is in use. Its page is made anew, since an imported one could hold anything."""
    with curator.store.holder() as holder:
        version = curator.catalogs.pin(catalog, holder, LEASE)
        if not version.listings or (found := curator.derived.outcomes.findings(version)) is None:
            return None
        findings, brief = found
        report = StoredViews(curator, version, holder, {}).report(catalog, findings, context)
    return LastCalibration(report, stale=brief.views != version.listings)


class StoredViews:
    """The supplies of a calibration, from a version that `holder` has pinned."""

    def __init__(
        self, curator: Curator, version: Version, holder: str, backgrounds: Mapping[str, bytes]
    ) -> None:
        check_photos(version.listings)
        self._curator, self._derived = curator, curator.derived
        self._version, self._backgrounds = version, backgrounds
        self._entries = {entry.key: entry for entry in version.entries.values()}
        self._derived.hold_views(version, holder)

    def view(self, key: str, context: Context) -> View:
        return self._derived.enrolled(self._entries[key], context).view

    def blob(self, key: str, context: Context) -> str:
        """Where a worker finds a view. It is enrolled again if it was lost."""
        self.view(key, context)
        return self._derived.enrolled_key(self._entries[key])

    def background(self, hash: str) -> bytes:
        return self._backgrounds[hash]

    def models(self, tuning: Tuning, context: Context) -> Models:
        """Without the sketches, since no calibration applies to what they find."""
        photos = Version.of(entry for entry in self._entries.values() if not entry.sketch)
        plain = self._derived.stored_models(photos) or {}
        return {
            learner.key: plain[learner.key]
            if plain and learner.step.stage not in tuning
            else self._derived.compile(photos, learner, tuning, context)
            for learner in self._derived.recogniser.learners
        }

    def conclude(self, catalog: str, brief: Brief, outcome: Record, context: Context) -> CalibrationReport:
        """Put the outcome to use, and report on it."""
        findings = self._derived.outcomes.calibration.calibrator.findings(brief, outcome)
        report = self.report(catalog, findings, context)
        self._curator.adopt(catalog, outcome, brief, context)
        return report

    def report(self, catalog: str, findings: Findings, context: Context) -> CalibrationReport:
        def view(key: str) -> View | None:
            return self.view(key, context) if key in self._entries else None

        return report_of(f"Calibration of {catalog}", findings, view)


class _StoredLedger(Ledger):
    """Results as blobs of the version. The outcome makes a new version, so they go with the old one."""

    def __init__(self, store: Store, holder: str, version: Version, name: str) -> None:
        self._store, self._holder, self._version, self._name = store, holder, version.key, name

    def open(self, round: int, tasks: int) -> dict[int, Record]:
        keys = [self._blob(round, ordinal) for ordinal in range(tasks)]
        self._store.reserve(self._holder, {key: {self._version: key} for key in keys})
        results: dict[int, Record] = {}
        for ordinal, key in enumerate(keys):
            with suppress(DamagedError):
                results[ordinal] = unpack_record(self._store.blobs.get(key) or b"")
        return results

    def keep(self, round: int, ordinal: int, result: Record) -> None:
        self._store.blobs.put(self._blob(round, ordinal), pack_record(result))

    def _blob(self, round: int, ordinal: int) -> str:
        return f"trials/{fingerprint(self._version, self._name, round, ordinal)}"
