"""One stored view: looking at it, and marking its object anew."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from findling.library.curator import Curator
from findling.library.examples import Example, cut_view
from findling.library.reports import AddReport
from findling.shared.arrays import Bools
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.extent import object_mask
from findling.shared.geometry import warp
from findling.shared.pictures import Picture, Source
from findling.shared.views import View


class StoredView:
    """As the catalog has it now. Naming one that does not exist raises `NotFoundError`."""

    def __init__(
        self, curator: Curator, catalog: str, object: str, view: str, negative: bool = False
    ) -> None:
        self._curator, self._catalog = curator, catalog
        self.entry = curator.catalogs.entry(catalog, object, view, negative)

    def example(self) -> Example:
        """As it was given."""
        return self._curator.example(self.entry)

    def view(self) -> View:
        """As the stages see it."""
        return self._curator.view(self.entry)

    def extent(self, picture: Picture) -> Bools:
        """Which pixels of its `picture` are taken for the object."""
        example = self.example()
        if not example.sketch:
            return object_mask(picture, mask=example.mask, box=example.box)
        view = cut_view(example, picture)
        return (
            warp(view.mask * np.uint8(255), np.linalg.inv(view.placement), picture.pixels.shape[1::-1]) > 127
        )

    def mark(
        self, context: Context, mask: Source | None = None, box: Sequence[float] | None = None
    ) -> AddReport:
        """Replace its mask and its box. With neither, the object is found as `add` finds it."""
        report = self._curator.add(self._catalog, replace(self.example(), mask=mask, box=box), context)
        if report.failed:
            raise InputError(report.failed[0].reason)
        return report
