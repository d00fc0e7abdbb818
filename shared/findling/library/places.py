"""Where a store keeps its records and its blobs."""

import os
from pathlib import Path
from typing import NamedTuple, Self

from platformdirs import user_data_path


class Places(NamedTuple):
    home: Path
    database: str | None
    """A URL, unless the database is a file in `home`."""
    blobs: str | Path

    @classmethod
    def of(cls, folder: str | os.PathLike[str] | None) -> Self:
        """Those of a store that is wholly in `folder`, or else those that the environment names."""
        settings = os.environ if folder is None else {"FINDLING_STORE": os.fspath(folder)}
        home = Path(
            settings.get("FINDLING_STORE") or user_data_path("findling", appauthor=False)
        ).expanduser()
        return cls(home, settings.get("FINDLING_DATABASE"), settings.get("FINDLING_BLOBS") or home / "blobs")
