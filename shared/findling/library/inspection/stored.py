"""Inspecting a store's catalogs and snapshots, in this process and under any preset."""

import threading
from dataclasses import replace
from functools import lru_cache

from findling.library.backend.backend import Backend
from findling.library.backend.searches import Search
from findling.library.curator import Curator, searchable
from findling.library.inspection.inspector import Inspector
from findling.library.inspection.reports import Depth, Inspection
from findling.library.store import LEASE
from findling.library.versions import check_objects
from findling.pipeline.route_file import preset_route
from findling.shared.context import CORES, Context
from findling.shared.pictures import Source, read_scene
from findling.shared.products import Scene

DEFAULT = "default"
KEPT = 4  # Pairs of a preset and a version whose models stay open.


class Inspections:
    """Those of a gateway. Its workers take no part, since a trace does not travel. Safe across threads."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self._turns = backend, threading.Semaphore(CORES)
        self._inspector = lru_cache(maxsize=KEPT)(self._load)

    def inspect(
        self,
        search: Search,
        scene: Source | Scene,
        context: Context,
        preset: str = "",
        depth: Depth | None = None,
    ) -> Inspection:
        """`preset` is "default" or one of `PRESETS`, and none means the gateway's own route.

        The first use of another route enrols the views for it, which takes as long as adding them did.
        """
        with self._backend.curator.store.holder() as holder:
            inspector = self._inspector(preset, self._pin(search, holder))
        check_objects(search.query.objects, inspector.objects)
        with self._turns:  # Also for decoding, which takes memory.
            read = scene if isinstance(scene, Scene) else read_scene(scene)
            return inspector.inspect(read, depth or Depth(), replace(context, query=search.query))

    def _pin(self, search: Search, holder: str) -> str:
        """The key of the version to look for, which stays in the store for as long as its holder."""
        if search.snapshot:
            return self._backend.snapshots.version_key(search.snapshot)
        version = self._backend.curator.catalogs.pin(search.catalog, holder, LEASE)
        return searchable(search.catalog, version).key

    def _load(self, preset: str, version_key: str) -> Inspector:
        curator = self._backend.curator
        if preset:
            curator = Curator(curator.store, preset_route(None if preset == DEFAULT else preset))
        version, derived = curator.catalogs.pinned(version_key), curator.derived
        with curator.store.holder() as holder:
            models = derived.models(version, holder, Context())
        return Inspector(
            derived.recogniser,
            models,
            tuple(version.objects),
            lambda name: curator.view(version.entries[name]),
        )
