"""Taking examples into the store, before any catalog refers to them."""

import threading
from collections.abc import Iterable, Sequence

from findling.library.derived import Derived
from findling.library.examples import Example, blaming, check_views
from findling.library.photos import Decoded, read_in_batches, spread_by_photo
from findling.library.reports import AddReport, Failure, Progress, ViewName
from findling.library.versions import Entry, Original, Version
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.negatives import known_as
from findling.shared.pictures import Picture, read_picture

# A batch costs one transaction, and its files are in memory together.
BATCH_SIZE = 256
BATCH_BYTES = 1 << 26


class Intake:
    """One addition of examples, which `holder` holds. Each ends up in `entries` or in `failures`."""

    def __init__(self, derived: Derived, holder: str, context: Context, before: Iterable[ViewName]) -> None:
        """`before` are the slots that are taken in the catalog that they are for."""
        self._derived, self._holder, self._context = derived, holder, context
        self._outcomes: dict[int, Entry | Failure] = {}
        self._lock, self._slots = threading.Lock(), set(before)

    def __len__(self) -> int:
        return len(self._outcomes)

    @property
    def entries(self) -> list[Entry]:
        return [outcome for _, outcome in sorted(self._outcomes.items()) if isinstance(outcome, Entry)]

    @property
    def failures(self) -> tuple[Failure, ...]:
        return tuple(outcome for _, outcome in sorted(self._outcomes.items()) if isinstance(outcome, Failure))

    def take(self, examples: Sequence[Example], on_progress: Progress | None = None) -> None:
        """Enrol and store some more examples, on all cores."""
        first = len(self)
        self._slots |= {ViewName(known_as(str(e.object), e.negative), e.view) for e in examples if e.view}
        check_views(max(len(self._slots), first + len(examples)))  # Now, and not after hours of enrolling.

        def settle(index: int, outcome: Entry | Failure) -> None:
            with self._lock:
                self._outcomes[first + index] = outcome
                if on_progress:
                    on_progress(len(self) - first, len(examples))

        def enrol(item: tuple[int, Original], decoded: Decoded) -> None:
            index, original = item
            try:
                with blaming(examples[index].label):
                    self._derived.enrol(original, decoded, self._context)
            except InputError as error:
                settle(index, Failure(examples[index].label, str(error)))
            else:
                settle(index, original.entry)

        for batch in read_in_batches(examples, BATCH_SIZE, BATCH_BYTES, settle):
            self._derived.admit(list(batch.values()), self._holder)
            spread_by_photo(enrol, list(batch.items()), _photo, _decode, self._context)
            sound = (one for index, one in batch.items() if isinstance(self._outcomes[first + index], Entry))
            self._derived.originals.keep(sound, self._context)

    def report(self, before: Version | None) -> AddReport:
        """What the examples did to a catalog that held `before`."""
        before, earlier = before or Version({}), dict[ViewName, Entry]()
        added: list[ViewName] = []
        replaced: list[ViewName] = []
        unchanged: list[ViewName] = []
        for entry in self.entries:
            old = earlier.get(entry.slot) or before.displaced_by(entry)
            (added if old is None else unchanged if old.key == entry.key else replaced).append(entry.name)
            earlier[entry.slot] = entry
        return AddReport(tuple(added), tuple(replaced), tuple(unchanged), self.failures)


def _photo(item: tuple[int, Original]) -> str:
    return item[1].entry.picture


def _decode(item: tuple[int, Original]) -> Picture:
    return read_picture(item[1].picture)
