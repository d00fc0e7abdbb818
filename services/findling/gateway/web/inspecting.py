"""One search, with what each stage saw and what became of each candidate."""

from base64 import b64encode
from typing import Any

from fastapi import APIRouter, Request, UploadFile
from pydantic import PositiveInt

from findling.gateway.web.admission import Gateway, Working
from findling.gateway.web.answers import Answer, Detection
from findling.gateway.web.forms import Fields, Multipart, Target, contents, name_of, page_of
from findling.library.examples import blaming
from findling.library.inspection.reports import Inspection
from findling.library.lines import detection_json
from findling.shared.pictures import read_scene

router = APIRouter(tags=["Finding"])


class Scene(Fields):
    scene: UploadFile
    """The picture to search."""
    page: PositiveInt = 1
    preset: str = ""
    """default, mascot or memori. With none, the gateway's own stages."""


class Inspect(Target, Scene):
    pass


class Layer(Answer):
    name: str
    title: str
    caption: str
    picture: str
    """The data URL of a PNG with alpha, to be stretched over the scene."""


class Timing(Answer):
    stage: str
    implementation: str
    ms: float


class Findings(Answer):
    width: int
    height: int
    detections: list[Detection]
    layers: list[Layer]
    """Bottom first."""
    candidates: list[dict[str, Any]]
    """As `findling inspect --json` gives them, each with a `picture` of its view beside the scene."""
    others: int
    """How many weaker candidates there were."""
    proposed: dict[str, int]
    """How many hypotheses each engine made."""
    advice: list[str]
    timings: list[Timing]


@router.post("/inspect", response_model=Findings)
def inspect(form: Multipart[Inspect], request: Request, backend: Gateway, context: Working) -> dict[str, Any]:
    """Search one scene in the gateway's own process, and show the work of each stage."""
    with blaming(name_of(form.scene)):
        scene = read_scene(page_of(contents(form.scene), form.page))
    with form.search(backend, context) as search:
        return _findings(request.app.state.inspections.inspect(search, scene, context, form.preset))


def _findings(inspection: Inspection) -> dict[str, Any]:
    explanation = inspection.explanation.to_json()
    for candidate, png in zip(explanation["candidates"], inspection.explanation.pictures, strict=True):
        candidate["picture"] = _data_url(png)
    return explanation | {
        "width": inspection.size[0],
        "height": inspection.size[1],
        "detections": list(map(detection_json, inspection.detections)),
        "layers": [layer._asdict() | {"picture": _data_url(layer.png)} for layer in inspection.layers],
        "timings": inspection.timings,
    }


def _data_url(png: bytes) -> str:
    return f"data:image/png;base64,{b64encode(png).decode()}"
