from dataclasses import dataclass
from functools import cache

import pytest

from findling.pipeline.presets import PRESETS
from findling.pipeline.recogniser import Models, Recogniser
from findling.pipeline.route_file import preset_route
from findling.shared.context import Context
from findling.shared.products import Scene
from findling.shared.query import Query
from findling.shared.views import View
from tests.pictures import plain_object, textured_object

THINGS = {"packet": textured_object(size=(80, 60)), "part": plain_object(size=(70, 60))}
VIEWS = [View.cut(name, "front", thing[..., :3], thing[..., 3] > 127) for name, thing in THINGS.items()]


@dataclass(frozen=True, repr=False)
class Shown:
    """A route that has been shown some views."""

    recogniser: Recogniser
    enrolled: list
    models: Models

    @classmethod
    def of(cls, recogniser, views):
        enrolled = [recogniser.enrol(view, Context()) for view in views]
        return cls(recogniser, enrolled, recogniser.compile(enrolled, Context()))

    def detect(self, pixels, **query):
        return self.recogniser.detect(Scene(pixels), self.models, Context(Query(**query)))


@cache
def shown_to(preset):
    return Shown.of(Recogniser(preset_route(preset)), VIEWS)


@pytest.fixture(scope="session", params=[None, *PRESETS], ids=lambda preset: preset or "default")
def shown(request):
    return shown_to(request.param)
