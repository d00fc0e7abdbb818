"""How long to wait before asking again whether a job has moved on."""

import time
from collections.abc import Iterator

SHORTEST, LONGEST = 0.01, 0.2  # Seconds.
SHARE = 0.02  # Of the wait so far: the most that is lost at its end, against the cost of asking.


def growing_pauses() -> Iterator[float]:
    """A short job is seen to end at once, and a long one is seldom asked about."""
    started = time.monotonic()
    while True:
        yield min(SHORTEST + SHARE * (time.monotonic() - started), LONGEST)
