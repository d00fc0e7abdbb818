"""What can be done to a store's catalogs, by a command on this machine or by a gateway."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

from findling.library.adding import Intake
from findling.library.catalogs import Catalogs, no_catalog
from findling.library.derived import Derived
from findling.library.examples import Examples, gather
from findling.library.reports import AddReport, Progress
from findling.library.store import LEASE, Store
from findling.library.versions import Version, checked_name
from findling.pipeline.recogniser import Models, Recogniser
from findling.pipeline.routes import Route
from findling.shared.calibration import Record
from findling.shared.context import Context
from findling.shared.errors import InputError, NotFoundError


class Curator:
    """Changes catalogs, and keeps them ready for one route."""

    def __init__(self, store: Store, route: Route) -> None:
        self.store, self.route = store, route
        self.catalogs = Catalogs(store.database)

    @cached_property
    def derived(self) -> Derived:
        """Loads the route's stages, which listing never needs."""
        return Derived(self.store, Recogniser(self.route))

    def add(
        self, catalog: str, examples: Examples, context: Context, on_progress: Progress | None = None
    ) -> AddReport:
        checked_name("a catalog", catalog)
        with self.intake(context) as intake:
            intake.take(gather(examples), on_progress)
            return self.commit(catalog, intake, context)

    @contextmanager
    def intake(self, context: Context) -> Iterator[Intake]:
        """For examples that come a few at a time. Those that are not committed in the block are let go."""
        with self.store.holder() as holder:
            yield Intake(self.derived, holder, context)
        self.store.sweep()

    def commit(self, catalog: str, intake: Intake, context: Context) -> AddReport:
        """Put all that was taken in into a catalog at once."""

        def with_intake(old: Version | None) -> Version:
            return (old or Version({})).extended(intake.entries)

        if intake.failures and not intake.entries:
            return intake.report(None)
        before = self.catalogs.change(catalog, with_intake)
        self._compile(catalog, context)
        return intake.report(before)

    def remove(self, catalog: str, object: str | None, context: Context) -> None:
        def without_object(old: Version | None) -> Version:
            if old is None:
                raise no_catalog(catalog)
            if object not in old.objects:
                raise NotFoundError(f"the catalog {catalog!r} has no object named {object!r}")
            return Version.of((one for one in old.entries.values() if one.object != object), old.outcomes)

        if object is None:
            self.catalogs.drop(catalog)
        else:
            self.catalogs.change(catalog, without_object)
        self._compile(catalog, context)
        self.store.sweep()

    def adopt(self, catalog: str, outcome: Record, context: Context) -> None:
        """Give a catalog the outcome of its calibration, whatever has been added to it meanwhile."""

        def calibrated(old: Version | None) -> Version:
            if old is None:
                raise no_catalog(catalog)
            return Version.of(old.entries.values(), {**old.outcomes, **kept})

        with self.store.holder() as holder:
            kept = self.derived.outcomes.keep(outcome, holder)
            self.catalogs.change(catalog, calibrated)
        self._compile(catalog, context)

    def load(self, catalog: str, context: Context) -> tuple[Version, Models]:
        """A catalog's version now, and its models. The store is written only if some are missing."""
        version = searchable(catalog, self.catalogs.head(catalog))
        if models := self.derived.stored_models(version):
            return version, models
        with self.store.holder() as holder:
            version = searchable(catalog, self.catalogs.pin(catalog, holder, LEASE))
            models = self.derived.models(version, holder, context)
        self.store.sweep()
        return version, models

    def _compile(self, catalog: str, context: Context) -> None:
        """Make the models that a change calls for."""
        with self.store.holder() as holder:
            version = Version({})
            with suppress(NotFoundError):  # The catalog was removed, by this command or another.
                version = self.catalogs.pin(catalog, holder, LEASE)
            if version.entries:
                self.derived.models(version, holder, context)


def searchable(catalog: str, version: Version) -> Version:
    if not version.entries:
        raise InputError(f"the catalog {catalog!r} has no objects to look for")
    return version
