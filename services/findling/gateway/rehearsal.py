"""A search of the sample as a gateway starts, so that kernels are compiled while the user opens the page."""

import threading
from contextlib import suppress
from pathlib import Path

from findling.library.examples import cut_view, examples_in
from findling.pipeline.recogniser import Recogniser
from findling.shared.context import Context
from findling.shared.errors import CancelledError
from findling.shared.pictures import read_scene


def rehearse(recogniser: Recogniser, sample: Path, stop: threading.Event) -> threading.Thread:
    """In the background and on one core. It leaves nothing in the store."""

    def search() -> None:
        context = Context(cancelled=stop.is_set, threads=1)
        with suppress(CancelledError):
            views = [recogniser.enrol(cut_view(one), context) for one in examples_in(sample / "examples")]
            models = recogniser.compile(views, context)
            recogniser.detect(read_scene(sample / "astronaut.jpg"), models, context)

    thread = threading.Thread(target=search, name="findling-rehearsal", daemon=True)
    thread.start()
    return thread
