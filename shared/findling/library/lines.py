"""A scene's result as one line of JSON, the same from the command, the Python API and HTTP."""

from typing import Any

from findling.library.rle import encode_mask
from findling.shared.decomposition import hidden_by_each
from findling.shared.products import Detection, Detections


def json_line(
    image: str,
    size: tuple[int, int],
    elapsed_ms: float,
    detections: Detections,
    error: str | None = None,
    page: int | None = None,
) -> dict[str, Any]:
    line: dict[str, Any] = {"image": image} if page is None else {"image": image, "page": page}
    line |= {"width": size[0], "height": size[1], "elapsed_ms": round(elapsed_ms, 1)}
    if error is not None:
        return line | {"error": error}
    pairs = zip(detections, hidden_by_each(detections), strict=True)
    return line | {"detections": [detection_json(one) | {"hides": hidden} for one, hidden in pairs]}


def detection_json(detection: Detection) -> dict[str, Any]:
    rival = detection.runner_up
    return {
        "object": detection.object,
        "view": detection.view,
        "score": round(float(detection.score), 6),
        "box": [round(float(value), 2) for value in detection.box],
        "center": [round(float(value), 2) for value in detection.center],
        "scale": round(float(detection.scale), 5),
        "angle": round(float(detection.angle), 2),
        "visible": round(float(detection.visible), 3),
        "mirrored": detection.mirrored,
        "ambiguous": detection.ambiguous,
        "runner_up": {"object": rival.object, "score": round(rival.score, 6)} if rival else None,
        "transform": detection.transform.tolist(),
        "mask": encode_mask(detection.mask),
    }
