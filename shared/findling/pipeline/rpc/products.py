"""The stages' products as messages, and back, with no value or element type changed."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, cast

import numpy as np

from findling.pipeline.rpc.arrays import (
    finite,
    pack_array,
    pack_box,
    pack_size,
    pack_transform,
    unpack_array,
    unpack_box,
    unpack_size,
    unpack_transform,
)
from findling.shared.errors import InputError
from findling.shared.limits import MAX_PIXELS
from findling.shared.pictures import read_scene
from findling.shared.products import (
    Detection,
    Detections,
    Features,
    Hypotheses,
    Hypothesis,
    Mask,
    Regions,
    RunnerUp,
    Scene,
)
from findling.shared.query import Query
from findling.shared.stages import Product
from findling.v1 import products_pb2 as pb

_FEATURE_ARRAYS = ("points", "scales", "angles", "saliency", "jets")
_REGION_ARRAYS = ("pixels", "labels", "edges", "lengths", "contrasts")

# A few bytes of a message can stand for a large mask, or for a region with its kilobytes of statistics.
MAX_MASK_PIXELS, MAX_REGIONS = 4 * MAX_PIXELS, 250_000


def pack_query(query: Query) -> pb.Query:
    return pb.Query(
        min_score=query.min_score,
        saliency_map=query.saliency_map,
        region=pack_box(query.region) if query.region else None,
        scale=pb.Range(low=query.scale[0], high=query.scale[1]) if query.scale else None,
        angle=pb.Range(low=query.angle[0], high=query.angle[1]) if query.angle else None,
        objects=query.objects,
        most=query.most,
        mirror=query.mirror,
        ignore_colour=query.ignore_colour,
        negatives=query.negatives,
    )


def unpack_query(message: pb.Query) -> Query:
    has = message.HasField
    return Query(
        min_score=message.min_score if has("min_score") else None,
        saliency_map=message.saliency_map,
        region=unpack_box(message.region) if has("region") else None,
        scale=(message.scale.low, message.scale.high) if has("scale") else None,
        angle=(message.angle.low, message.angle.high) if has("angle") else None,
        objects=tuple(message.objects),
        most=message.most if has("most") else None,
        mirror=message.mirror,
        ignore_colour=message.ignore_colour,
        negatives=message.negatives,
    )


def pack_scene(scene: Scene) -> pb.Picture:
    return pb.Picture(pixels=pack_array(scene.pixels))


def unpack_scene(message: pb.Picture) -> Scene:
    if message.HasField("file"):
        return read_scene(message.file)
    return Scene(unpack_array(message.pixels, "the picture"))


def pack_features(features: Features) -> pb.Features:
    saliency_map = None if features.saliency_map is None else pack_array(features.saliency_map)
    return pb.Features(**_packed(features, _FEATURE_ARRAYS), saliency_map=saliency_map)


def unpack_features(message: pb.Features) -> Features:
    optional = ["saliency_map"] if message.HasField("saliency_map") else []
    return Features(**_unpacked(message, [*_FEATURE_ARRAYS, *optional]))


def pack_regions(regions: Regions) -> pb.Regions:
    return pb.Regions(scene_size=pack_size(regions.scene_size), **_packed(regions, _REGION_ARRAYS))


def unpack_regions(message: pb.Regions) -> Regions:
    regions = Regions(unpack_size(message.scene_size), **_unpacked(message, _REGION_ARRAYS))
    if len(regions) > MAX_REGIONS:
        raise InputError(f"{len(regions):,} regions are more than the limit of {MAX_REGIONS:,}")
    return regions


def _packed(product: object, names: Iterable[str]) -> dict[str, Any]:
    return {name: pack_array(getattr(product, name)) for name in names}


def _unpacked(message: pb.Features | pb.Regions, names: Iterable[str]) -> dict[str, Any]:
    return {name: unpack_array(getattr(message, name), f"{message.DESCRIPTOR.name}.{name}") for name in names}


def pack_hypotheses(hypotheses: Hypotheses) -> list[pb.Hypothesis]:
    return [
        pb.Hypothesis(
            object=one.object,
            box=pack_box(one.box),
            score=one.score,
            view=one.view,
            transform=None if one.transform is None else pack_transform(one.transform),
            engine=pb.ENGINE_GROUPING if one.engine == "grouping" else pb.ENGINE_MATCHING,
            mask=None if one.mask is None else pack_mask(one.mask),
        )
        for one in hypotheses
    ]


def unpack_hypotheses(messages: Iterable[pb.Hypothesis]) -> Hypotheses:
    messages = list(messages)
    if sum(one.mask.size.width * one.mask.size.height for one in messages) > MAX_MASK_PIXELS:
        raise InputError(f"the hypotheses' masks pass the limit of {MAX_MASK_PIXELS // 10**6:,} megapixels")
    return tuple(
        Hypothesis(
            object=one.object,
            box=unpack_box(one.box),
            score=one.score,
            view=one.view if one.HasField("view") else None,
            transform=unpack_transform(one.transform, "a hypothesis's transform") if one.transform else None,
            engine="grouping" if one.engine == pb.ENGINE_GROUPING else "matching",
            mask=unpack_mask(one.mask) if one.HasField("mask") else None,
        )
        for one in messages
    )


def pack_mask(mask: Mask) -> pb.Mask:
    flat = mask.patch.ravel()
    changes = np.flatnonzero(np.diff(flat, prepend=False))
    return pb.Mask(
        scene_size=pack_size(mask.scene_size),
        left=mask.left,
        top=mask.top,
        size=pack_size(mask.patch.shape[::-1]),
        runs=np.diff(changes, prepend=0, append=flat.size).tolist(),
    )


def unpack_mask(message: pb.Mask) -> Mask:
    (width, height), runs = unpack_size(message.size), np.array(message.runs, np.int64)
    if runs.sum() != width * height:
        raise InputError(f"a mask's runs must add up to {width * height} pixels, not {runs.sum()}")
    patch = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
    return Mask(message.left, message.top, patch, unpack_size(message.scene_size))


def pack_detections(detections: Detections) -> list[pb.Detection]:
    return [
        pb.Detection(
            object=one.object,
            view=one.view,
            score=one.score,
            box=pack_box(one.box),
            center=pb.Point(x=one.center[0], y=one.center[1]),
            scale=one.scale,
            angle=one.angle,
            visible=one.visible,
            transform=pack_transform(one.transform),
            mask=pack_mask(one.mask),
            mirrored=one.mirrored,
            runner_up=pb.RunnerUp(**one.runner_up._asdict()) if one.runner_up else None,
            ambiguous=one.ambiguous,
            silhouette=None if one.silhouette is None else pack_mask(one.silhouette),
        )
        for one in detections
    ]


def unpack_detections(messages: Iterable[pb.Detection]) -> Detections:
    return tuple(map(_unpack_detection, messages))


def _unpack_detection(one: pb.Detection) -> Detection:
    x, y, scale, angle, visible = finite(
        "a detection's pose", one.center.x, one.center.y, one.scale, one.angle, one.visible
    )
    return Detection(
        object=one.object,
        view=one.view,
        score=one.score,
        box=unpack_box(one.box),
        center=(x, y),
        scale=scale,
        angle=angle,
        visible=visible,
        transform=unpack_transform(one.transform, "a detection's transform"),
        mask=unpack_mask(one.mask),
        mirrored=one.mirrored,
        runner_up=RunnerUp(one.runner_up.object, one.runner_up.score) if one.HasField("runner_up") else None,
        ambiguous=one.ambiguous,
        silhouette=unpack_mask(one.silhouette) if one.HasField("silhouette") else None,
    )


class _Codec(NamedTuple):
    pack: Callable[[Any], Any]
    unpack: Callable[[Any], Any]


_CODECS: Mapping[Product, _Codec] = {
    "scene": _Codec(pack_scene, unpack_scene),
    "features": _Codec(pack_features, unpack_features),
    "regions": _Codec(pack_regions, unpack_regions),
    "hypotheses": _Codec(pack_hypotheses, unpack_hypotheses),
    "detections": _Codec(pack_detections, unpack_detections),
}


def pack_fields(products: Mapping[Product, Any]) -> dict[str, Any]:
    """Keyword arguments for any message that carries products: their fields bear their names."""
    return {name: _CODECS[name].pack(product) for name, product in products.items()}


def unpack_field(message: Any, name: Product) -> Any:
    if message.DESCRIPTOR.fields_by_name[name].has_presence and not message.HasField(name):
        raise InputError(f"{message.DESCRIPTOR.name}.{name} is missing")
    return _CODECS[name].unpack(getattr(message, name))


def pack_kind(name: Product) -> pb.Product.ValueType:
    return pb.Product.Value(f"PRODUCT_{name.upper()}")


def unpack_kind(number: pb.Product.ValueType) -> Product:
    if number not in map(pack_kind, _CODECS):
        raise InputError(f"{number} is no known kind of product")
    return cast(Product, pb.Product.Name(number).removeprefix("PRODUCT_").lower())
