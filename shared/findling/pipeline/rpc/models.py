"""Views and models as messages, and back."""

import hashlib
from collections.abc import Sequence

import numpy as np

from findling.pipeline.archive import pack_model as archive
from findling.pipeline.rpc.arrays import pack_array, pack_transform, unpack_array, unpack_transform
from findling.pipeline.rpc.products import (
    pack_features,
    pack_regions,
    unpack_features,
    unpack_regions,
    unpack_scene,
)
from findling.shared.arrays import expect, is_placement
from findling.shared.errors import InputError
from findling.shared.extent import object_mask
from findling.shared.model import Model
from findling.shared.pictures import Picture, read_picture
from findling.shared.views import WORKING_AREA, WORKING_LENGTH, EnrolledView, View
from findling.v1 import products_pb2, stage_pb2


def pack_view(view: View) -> stage_pb2.View:
    return stage_pb2.View(
        object=view.object,
        name=view.name,
        picture=products_pb2.Picture(pixels=pack_array(view.pixels)),
        mask=pack_array(view.mask),
        placement=pack_transform(view.placement),
        key=view.key,
        sketch=view.sketch,
    )


def unpack_view(message: stage_pb2.View) -> View:
    """The view, cut to its object if it was not yet."""
    if not message.object:
        raise InputError("a view must name its object")
    source = message.picture
    picture = read_picture(source.file) if source.HasField("file") else Picture(unpack_scene(source).pixels)
    mask = unpack_array(message.mask, "a view's mask") if message.HasField("mask") else object_mask(picture)
    expect("a view's mask", mask, np.bool_, picture.pixels.shape[:2])
    if not message.placement:
        return View.cut(message.object, message.name, picture.pixels, mask)
    placement = unpack_transform(message.placement, "a view's placement")
    if not is_placement(placement):
        raise InputError("a view's placement must be affine, and neither flat nor mirrored")
    rows, columns = (side - 1 for side in mask.shape)  # Cutting rounds each side up.
    if rows * columns > WORKING_AREA or max(rows, columns) > WORKING_LENGTH:
        raise InputError("this view is larger than one that is cut: send it without its placement")
    return View(message.object, message.name, picture.pixels, mask, placement, message.sketch)


def pack_enrolled(enrolled: EnrolledView) -> stage_pb2.EnrolledView:
    return stage_pb2.EnrolledView(
        view=pack_view(enrolled.view),
        features=None if enrolled.features is None else pack_features(enrolled.features),
        regions=None if enrolled.regions is None else pack_regions(enrolled.regions),
    )


def unpack_enrolled(message: stage_pb2.EnrolledView) -> EnrolledView:
    view = unpack_view(message.view)
    features = unpack_features(message.features) if message.HasField("features") else None
    regions = unpack_regions(message.regions) if message.HasField("regions") else None
    if not message.view.placement and (features is not None or regions is not None):
        raise InputError("features and regions belong to a cut view: send the one that Enrol returned")
    if regions is not None and regions.scene_size != view.size:
        raise InputError(f"a view of {view.size} pixels came with the regions of {regions.scene_size}")
    return EnrolledView(view, features, regions)


def unpack_views(messages: Sequence[stage_pb2.EnrolledView]) -> list[EnrolledView]:
    """Those of one request."""
    if not messages:
        raise InputError("the request needs at least one view")
    views = list(map(unpack_enrolled, messages))
    if len({view.features.jets.shape[1] for view in views if view.features is not None}) > 1:
        raise InputError("the views' jets must all have one length")
    return views


def pack_model(model: Model, version: str) -> stage_pb2.Model:
    return stage_pb2.Model(arrays={name: pack_array(a) for name, a in model.arrays.items()}, version=version)


def unpack_model(message: stage_pb2.Model) -> Model:
    arrays = message.arrays
    return Model({name: unpack_array(arrays[name], f"the model's {name!r}") for name in sorted(arrays)})


def model_hash(model: Model) -> str:
    """From its contents alone: replicas agree on it, and no caller can put a model under another's name."""
    digest = hashlib.sha256()
    for piece in archive(model):
        digest.update(piece)
    return digest.hexdigest()


def pack_sealed(model: Model, version: str) -> stage_pb2.Model:
    """For arrays that a caller only keeps and hands back. The version ends in their hash."""
    message = pack_model(model, version)
    message.version += f"/{model_hash(unpack_model(message))}"
    return message


def unpack_sealed(message: stage_pb2.Model, version: str) -> Model | None:
    """None if another version sealed it, or it has changed since."""
    model = unpack_model(message)
    return model if message.version == f"{version}/{model_hash(model)}" else None
