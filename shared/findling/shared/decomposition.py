"""A scene taken apart: which object hides which, and which pixels are whose."""

from collections.abc import Iterator

import numpy as np

from findling.shared.arrays import Array, Bools, Bytes
from findling.shared.geometry import box_overlaps
from findling.shared.products import Detection, Detections, Mask

SEAM = 0.02  # Of the smaller outline. Objects that merely touch overlap by up to this, as no pose is exact.


def hidden_by_each(detections: Detections) -> list[list[int]]:
    """For each detection, the places in `detections` of those that it lies in front of."""
    hidden: list[list[int]] = [[] for _ in detections]
    for first, second in _neighbours(detections):
        if lead := _lead(detections[first], detections[second]):
            front, back = (first, second) if lead > 0 else (second, first)
            hidden[front].append(back)
    return hidden


def own_masks(detections: Detections) -> list[Mask]:
    """The visible parts, of which no two share a pixel. It goes to the one in front, or else the better."""
    hidden = hidden_by_each(detections)
    masks = [Mask(d.mask.left, d.mask.top, d.mask.patch.copy(), d.mask.scene_size) for d in detections]
    for better, worse in _neighbours(detections):
        keeper, loser = (worse, better) if better in hidden[worse] else (better, worse)
        masks[loser].patch[_over(masks[keeper], masks[loser])] = False
    return masks


def label_image(detections: Detections, size: tuple[int, int]) -> Array:
    """(height, width): 1 on the first detection, 2 on the second and so on, and 0 elsewhere."""
    labels = np.zeros(size[::-1], np.min_scalar_type(len(detections)))
    for label, mask in enumerate(own_masks(detections), 1):
        _under(labels, mask)[mask.patch] = label
    return labels


def cut_outs(detections: Detections, pixels: Bytes) -> Iterator[Bytes]:
    """RGBA around each detection. Clear pixels are black, so nothing else of the scene goes with it."""
    for mask in own_masks(detections):
        opaque = np.full(mask.patch.shape, 255, np.uint8)
        yield np.dstack([_under(pixels, mask), opaque]) * mask.patch[..., None]


def _neighbours(detections: Detections) -> Iterator[tuple[int, int]]:
    """The pairs whose patches overlap, each with its better one first."""
    wholes = map(_whole, detections)
    frames = np.array([(mask.left, mask.top, *mask.patch.shape[::-1]) for mask in wholes], np.float64)
    for second in range(1, len(frames)):
        for first in np.flatnonzero(box_overlaps(frames[second, None], frames[:second])).tolist():
            yield first, second


def _lead(first: Detection, second: Detection) -> int:
    """Where their outlines overlap, how many more pixels are seen of the first than of the second."""
    whole, other = _whole(first), _whole(second)
    shared = whole.patch & _over(other, whole)
    if np.count_nonzero(shared) <= SEAM * min(np.count_nonzero(whole.patch), np.count_nonzero(other.patch)):
        return 0
    seen = [np.count_nonzero(shared & _over(one.mask, whole)) for one in (first, second)]
    return int(seen[0] - seen[1])


def _whole(detection: Detection) -> Mask:
    return detection.silhouette or detection.mask


def _over(mask: Mask, frame: Mask) -> Bools:
    """`mask` as it falls on the patch of `frame`."""
    fallen = np.zeros_like(frame.patch)
    x, y = mask.left - frame.left, mask.top - frame.top
    into, source = fallen[max(y, 0) :, max(x, 0) :], mask.patch[max(-y, 0) :, max(-x, 0) :]
    rows, columns = np.minimum(into.shape, source.shape)
    into[:rows, :columns] = source[:rows, :columns]
    return fallen


def _under(picture: Array, mask: Mask) -> Array:
    rows, columns = mask.patch.shape
    return picture[mask.top : mask.top + rows, mask.left : mask.left + columns]
