"""What can be done to a store's catalogs, by a command on this machine or by a gateway."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property

from findling.library.adding import Intake
from findling.library.catalogs import Catalogs, no_catalog
from findling.library.cautions import cautions
from findling.library.derived import Derived
from findling.library.examples import Example, Examples, cut_view, gather
from findling.library.originals import Originals
from findling.library.reports import AddReport, Caution, Progress, StoreError
from findling.library.store import LEASE, Store
from findling.library.versions import Entry, Version, check_removal
from findling.pipeline.recogniser import Models, Recogniser
from findling.pipeline.routes import Route
from findling.shared.calibration import Brief, Record
from findling.shared.context import Context
from findling.shared.errors import InputError, NotFoundError
from findling.shared.views import View

log = logging.getLogger(__name__)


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
        with self.intake(context, catalog) as intake:
            intake.take(gather(examples), on_progress)
            return self.commit(catalog, intake, context)

    @contextmanager
    def intake(self, context: Context, catalog: str | None = None) -> Iterator[Intake]:
        """For examples that come a few at a time. Those that are not committed in the block are let go."""
        head = None if catalog is None else self.catalogs.head_or_none(catalog)
        try:
            with self.store.holder() as holder:
                yield Intake(self.derived, holder, context, head.entries if head else ())
        except InputError:  # After any other failure, the same command again reuses what was enrolled.
            self.store.sweep()
            raise
        self.store.sweep()

    def commit(self, catalog: str, intake: Intake, context: Context) -> AddReport:
        """Put all that was taken in into a catalog at once."""
        entries, noted = intake.entries, list[tuple[Caution, ...]]()

        def with_intake(old: Version | None) -> Version:
            return (old or Version({})).extended(entries)

        def examine(old: Version | None, new: Version) -> None:
            fresh = [one for one in entries if not old or old.entries.get(one.slot) != one]
            noted.append(cautions(new, fresh, lambda one: self.derived.enrolled(one, context).view, context))

        if intake.failures and not entries:
            return intake.report(None)
        before = self.change(catalog, with_intake, context, examine)
        return replace(intake.report(before), cautions=noted[0])

    def change(
        self,
        catalog: str,
        edit: Callable[[Version | None], Version],
        context: Context,
        examine: Callable[[Version | None, Version], None] | None = None,
    ) -> Version | None:
        """As `Catalogs.change`, but the models come first: if they cannot be made, nothing changes.

        `examine` sees the old version and the new, whose views are held, before the catalog moves.
        """
        with self.store.holder() as holder:
            old = None
            with suppress(NotFoundError):  # Pinned as it is read, or a removal could sweep up its views.
                old = self.catalogs.pin(catalog, holder, LEASE)
            new = edit(old)
            self.catalogs.pin_unnamed(new, holder, LEASE)
            if new.objects:
                self.derived.models(new, holder, context)
            if examine:
                self.derived.hold_views(new, holder)
                examine(old, new)
            before = self.catalogs.change(catalog, edit)
        if before != old:  # Another command came first, so those were not the models that are needed.
            self._compile(catalog, context)
        return before

    def remove(
        self,
        catalog: str,
        object: str | None,
        context: Context,
        view: str | None = None,
        negative: bool | None = None,
    ) -> None:
        """Remove the views that `Version.chosen` gives, or with no object the catalog."""

        def without(old: Version | None) -> Version:
            if old is None:
                raise no_catalog(catalog)
            gone = {entry.key for entry in old.chosen(str(object), view, negative)}
            return Version.of((one for one in old.entries.values() if one.key not in gone), old.outcomes)

        check_removal(object, view, negative)
        if object is None:
            self.catalogs.drop(catalog)
        else:
            self.catalogs.change(catalog, without)
        # The models come last here, since this is how users free a full disk and drop damaged views.
        self.store.sweep()
        try:
            self._compile(catalog, context)
        except StoreError as error:
            log.warning("it is removed, but the rest of the catalog is not ready to use: %s", error)

    def adopt(self, catalog: str, outcome: Record, brief: Brief, context: Context) -> None:
        """Give a catalog the outcome of its calibration, whatever has been added to it meanwhile."""

        def calibrated(old: Version | None) -> Version:
            if old is None:
                raise no_catalog(catalog)
            return Version.of(old.entries.values(), {**old.outcomes, **kept})

        with self.store.holder() as holder:
            kept = self.derived.outcomes.keep(outcome, brief, holder)
            self.change(catalog, calibrated, context)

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

    def view(self, entry: Entry) -> View:
        """A view, cut to its object. This writes nothing, and seldom decodes the picture."""
        if enrolled := self.derived.stored(entry):
            return enrolled.view
        return cut_view(self.example(entry))

    def example(self, entry: Entry) -> Example:
        """A view as it was given. Its picture and its mask are the bytes of their files."""
        original = Originals(self.store.blobs).read(entry)
        return entry.example(original.picture, original.mask)

    def _compile(self, catalog: str, context: Context) -> None:
        """Make the models that a change calls for."""
        with self.store.holder() as holder:
            version = Version({})
            with suppress(NotFoundError):  # The catalog was removed, by this command or another.
                version = self.catalogs.pin(catalog, holder, LEASE)
            if version.objects:
                self.derived.models(version, holder, context)


def searchable(catalog: str, version: Version) -> Version:
    if not version.objects:
        raise InputError(f"the catalog {catalog!r} has no objects to look for")
    return version
