"""Looking at one stored view."""

from findling.library.curator import Curator
from findling.library.examples import Example
from findling.shared.views import View


class StoredView:
    """As the catalog has it now. Naming one that does not exist raises `NotFoundError`."""

    def __init__(
        self, curator: Curator, catalog: str, object: str, view: str, negative: bool = False
    ) -> None:
        self._curator, self.entry = curator, curator.catalogs.entry(catalog, object, view, negative)

    def example(self) -> Example:
        """As it was given. Adding it with another mask or box replaces the view."""
        return self._curator.example(self.entry)

    def view(self) -> View:
        """As the stages see it."""
        return self._curator.view(self.entry)
