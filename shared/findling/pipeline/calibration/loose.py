"""Views that belong to no store, as a calibration takes them."""

import hashlib
from collections.abc import Sequence

from findling.pipeline.calibration.rounds import check_photos, tuned
from findling.pipeline.recogniser import Models, Recogniser
from findling.shared.calibration import FALSE_HITS, Brief, Listing, Tuning
from findling.shared.context import Context
from findling.shared.negatives import is_negative
from findling.shared.views import View


class LooseViews:
    """Supplies that are all in memory. Each view is listed under its own `key`."""

    def __init__(
        self, recogniser: Recogniser, views: Sequence[View], backgrounds: Sequence[bytes], context: Context
    ) -> None:
        photos = [view for view in views if not view.sketch]  # No calibration applies to what a sketch finds.
        enrolled = context.spread(lambda view: recogniser.enrol(view, context), photos)
        self._learners = recogniser.learners
        self._enrolled = {one.view.key: one for one in enrolled}
        self._backgrounds = {hashlib.sha256(file).hexdigest(): file for file in backgrounds}

    def brief(self, false_hits: float = FALSE_HITS) -> Brief:
        photos = (one.view for one in self._enrolled.values())
        views = [Listing(view.object, view.name, view.key) for view in photos if not is_negative(view.object)]
        check_photos(views)
        return Brief(tuple(sorted(views)), tuple(sorted(self._backgrounds)), false_hits)

    def view(self, key: str, context: Context) -> View:
        return self._enrolled[key].view

    def background(self, hash: str) -> bytes:
        return self._backgrounds[hash]

    def models(self, tuning: Tuning, context: Context) -> Models:
        keys, lesson = list(self._enrolled), self._enrolled.__getitem__
        return {learner.key: tuned(learner, keys, lesson, tuning, context) for learner in self._learners}
