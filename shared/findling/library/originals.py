"""The pictures and masks that users gave: the blobs that nothing can make again."""

from collections.abc import Iterable

from findling.library.blobs import Blobs
from findling.library.reports import StoreError
from findling.library.versions import Entry, Original, file_hash
from findling.shared.context import Context


class Originals:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs

    def keep(self, originals: Iterable[Original], context: Context) -> None:
        """Store the files of originals that are held. Any that were lost or damaged are put back."""
        files = {file_key(hash): data for original in originals for hash, data in original.files.items()}

        def put(key: str) -> None:
            if self._blobs.get(key) != files[key]:
                self._blobs.put(key, files[key])

        context.spread(put, list(files))

    def read(self, entry: Entry) -> Original:
        return Original(entry, {hash: self.file(entry, hash) for hash in entry.files})

    def file(self, entry: Entry, hash: str) -> bytes:
        """One of the entry's files."""
        data = self._blobs.get(file_key(hash)) or b""
        if file_hash(data) != hash:
            raise StoreError(
                f"the stored {'picture' if hash == entry.picture else 'mask'} of {entry.object}/{entry.view} "
                "is missing or damaged; add it again, or remove that view"
            )
        return data


def file_key(hash: str) -> str:
    return f"files/{hash}"
