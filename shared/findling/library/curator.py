"""What can be done to a store's catalogs, by a command on this machine or by a gateway."""

from contextlib import suppress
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
        intake = Intake(gather(examples), on_progress)
        with self.store.holder() as holder:
            intake.run(self.derived, holder, context)
            if intake.failures and not intake.entries:
                return intake.report(None)
            before = self.catalogs.change(
                catalog, lambda old: Version.of([*(old.entries.values() if old else ()), *intake.entries])
            )
        self._settle(catalog, context)
        return intake.report(before)

    def remove(self, catalog: str, object: str | None, context: Context) -> None:
        def without_object(old: Version | None) -> Version:
            if old is None:
                raise no_catalog(catalog)
            if object not in old.objects:
                raise NotFoundError(f"the catalog {catalog!r} has no object named {object!r}")
            return Version.of(entry for entry in old.entries.values() if entry.object != object)

        if object is None:
            self.catalogs.drop(catalog)
        else:
            self.catalogs.change(catalog, without_object)
        self._settle(catalog, context)

    def load(self, catalog: str, context: Context) -> tuple[Version, Models]:
        """A catalog's version now, and its models. The store is written only if some are missing."""
        version = _searchable(catalog, self.catalogs.head(catalog))
        if models := self.derived.stored_models(version):
            return version, models
        with self.store.holder() as holder:
            version = _searchable(catalog, self.catalogs.pin(catalog, holder, LEASE))
            models = self.derived.models(version, holder, context)
        self.store.sweep()
        return version, models

    def _settle(self, catalog: str, context: Context) -> None:
        """After a change, compile what it calls for and delete what it left unneeded."""
        with self.store.holder() as holder:
            version = Version({})
            with suppress(NotFoundError):  # The catalog was removed, by this command or another.
                version = self.catalogs.pin(catalog, holder, LEASE)
            if version.entries:
                self.derived.models(version, holder, context)
        self.store.sweep()


def _searchable(catalog: str, version: Version) -> Version:
    if not version.entries:
        raise InputError(f"the catalog {catalog!r} has no objects to look for")
    return version
