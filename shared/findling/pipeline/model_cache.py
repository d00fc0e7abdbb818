"""The models that a server used last."""

import threading
from collections import OrderedDict

from findling.shared.model import Model

CAPACITY = 1 << 30
MOST_MODELS = 64  # However small, each may hold a file open, and what its stage built from it.


class ModelCache:
    """Holds up to `capacity` bytes of arrays, and always the newest model, however large."""

    def __init__(self, capacity: int = CAPACITY) -> None:
        self._capacity = capacity
        self._models: OrderedDict[str, Model] = OrderedDict()
        self._held = 0
        self._lock = threading.Lock()

    def get(self, name: str) -> Model | None:
        with self._lock:
            if name in self._models:
                self._models.move_to_end(name)
            return self._models.get(name)

    def put(self, name: str, model: Model) -> Model:
        """The model now held under `name`. An earlier one stays, since its index may be built."""
        with self._lock:
            if name not in self._models:
                self._models[name] = model
                self._held += _size(model)
            self._models.move_to_end(name)
            while len(self._models) > (1 if self._held > self._capacity else MOST_MODELS):
                self._held -= _size(self._models.popitem(last=False)[1])
            return self._models[name]


def _size(model: Model) -> int:
    return sum(array.nbytes for array in model.arrays.values())
