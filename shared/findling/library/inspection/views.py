"""The views themselves, which models do not keep, for pictures of candidates."""

from findling.library.curator import Curator
from findling.library.inspection.reports import ViewSource
from findling.library.reports import ViewName
from findling.library.versions import Version
from findling.pipeline.archive import DamagedError, unpack_enrolled
from findling.shared.views import View


def stored_views(curator: Curator, version: Version) -> ViewSource:
    """It only reads, so it needs no hold. A view that has left the store meanwhile is gone."""

    def view_of(object: str, name: str) -> View | None:
        if (entry := version.entries.get(ViewName(object, name))) is None:
            return None
        try:
            return unpack_enrolled(curator.store.blobs.get(curator.derived.enrolled_key(entry)) or b"").view
        except DamagedError:
            return None

    return view_of
