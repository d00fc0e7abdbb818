"""Pictures for a browser, which reads fewer formats than Findling does."""

import io
from typing import Any

import numpy as np
from fastapi import APIRouter, Response, UploadFile
from PIL import Image
from pydantic import PositiveInt

from findling.gateway.web.admission import Showing
from findling.gateway.web.forms import Examples, Fields, Multipart, contents, name_of, page_of
from findling.library.examples import blaming, cut_view
from findling.library.outlining import outlined
from findling.shared.arrays import Array
from findling.shared.geometry import warp
from findling.shared.pictures import encode_png, pages_of, read_picture, read_scene
from findling.shared.views import View

LONGEST_SIDE = 4096  # Some browsers draw nothing larger.
THUMBNAIL = 192
LOSSLESS_AREA = 1 << 20  # Up to here people zoom in on single pixels. Beyond it, a PNG is slow.

PICTURE: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"description": "A picture.", "content": {"image/png": {}, "image/jpeg": {}}}},
}
"""The keywords of a route that answers with `shown`."""
FILE: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"description": "A file.", "content": {"application/octet-stream": {}}}},
}
"""Likewise for `stored_file`."""

router = APIRouter(tags=["Pictures"])


class Preview(Fields):
    picture: UploadFile
    """A file in any format that Findling reads."""
    page: PositiveInt = 1


class Marking(Examples):
    grabcut: bool = False
    """Find the object's outline within its box, by GrabCut."""


@router.post("/preview", **PICTURE)
def preview(form: Multipart[Preview], _: Showing) -> Response:
    """Show a picture as Findling sees it, perhaps shrunk. Findling-Size and Findling-Pages are its own."""
    with blaming(name_of(form.picture)):
        file = contents(form.picture)
        response = shown(read_scene(page_of(file, form.page)).pixels)
    response.headers["Findling-Pages"] = str(len(pages_of(file)))
    return response


@router.post("/cutout", **PICTURE)
def cutout(form: Multipart[Examples], _: Showing) -> Response:
    """Show what Findling takes for the object in the first example, or tell why that is of no use."""
    example = form.examples()[0]
    with blaming(example.label):
        return cutout_of(cut_view(example))


@router.post("/mask", **PICTURE)
def mask(form: Multipart[Marking], _: Showing) -> Response:
    """Give a PNG of the first example's size, white on what Findling takes for its object."""
    example = form.examples()[0]
    with blaming(example.label):
        picture = read_picture(example.picture)
        size = picture.pixels.shape[1::-1]
        if form.grabcut:
            extent = outlined(picture, example.box or (0, 0, *size))
        else:
            view = cut_view(example, picture)
            extent = warp(view.mask * np.uint8(255), np.linalg.inv(view.placement), size) > 127
    return Response(encode_png(extent), media_type="image/png")


def stored_file(file: bytes) -> Response:
    """Under a type that no browser opens, whatever it holds."""
    return Response(file, media_type="application/octet-stream")


def cutout_of(view: View) -> Response:
    return shown(np.dstack([view.pixels, view.mask * np.uint8(255)]), THUMBNAIL)


def shown(pixels: Array, side: int = LONGEST_SIDE) -> Response:
    picture = Image.fromarray(pixels)
    size = f"{picture.width}x{picture.height}"
    picture.thumbnail((side, side))
    kind = "jpeg" if picture.mode == "RGB" and picture.width * picture.height > LOSSLESS_AREA else "png"
    file = io.BytesIO()
    picture.save(file, kind, quality=90, compress_level=1)
    return Response(file.getvalue(), headers={"Findling-Size": size}, media_type=f"image/{kind}")
