"""Each measure of the evidence as a person would put it. One that is missing here goes by its own name."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple


class Wording(NamedTuple):
    topic: str
    """Measures of one topic say much the same, so they are weighed together and told as one."""
    words: str = ""
    """With a place for the value, and for "only" if it falls short. With none, its topic speaks for it."""
    shown: Callable[[float], float] = float
    perfect: float | None = None
    """Its value for a perfect copy, unless that is 1 for what speaks for, and 0 for what speaks against."""
    none: str = ""
    """The words for a value of 0."""


def _times(topic: str, words: str, perfect: float = 0.0) -> Wording:
    """For a measure that is the logarithm of a ratio."""
    return Wording(topic, words, math.exp, perfect)


CAVEATS = ("light", "frame", "size", "pose", "rival")
"""Topics that can only speak against: that nothing is wrong with them is no news."""

WORDINGS: Mapping[str, Wording] = {
    "gradients": Wording("pattern", "its pattern correlates with the view's by {only}{:.2f}"),
    "gradients where the colour fits": Wording("pattern"),
    "share of texture that agrees": Wording("pattern", "{only}{:.0%} of the view's pattern is there"),
    "share of texture that agrees closely": Wording("pattern"),
    "share of texture that is contradicted": Wording("pattern", "{:.0%} of the pattern is contradicted"),
    "structural similarity": Wording("pattern"),
    "agreement across the main direction": Wording("pattern"),
    "strong gradients": Wording("pattern", "its strong edges correlate with the view's by {only}{:.2f}"),
    "gradients in the worst third": Wording("pattern", "its worst third correlates by {only}{:.2f}"),
    "texture in the scene against the view": _times("texture", "it has {:.1f} times the view's texture"),
    "brightness correlation": Wording("shading", "light and dark correlate with the view's by {only}{:.2f}"),
    "brightness correlation of the cells that fit": Wording("shading"),
    "chroma correlation": Wording("colour", "the layout of its colours correlates by {only}{:.2f}"),
    "share of close colours": Wording("colour", "{only}{:.0%} of it has just the view's colours"),
    "share of near colours": Wording("colour", "{only}{:.0%} of it has about the view's colours"),
    "share of near chroma": Wording("colour", "{only}{:.0%} of it has about the view's hues"),
    "share of clashing colours": Wording("colour"),
    "misfit": Wording("colour", perfect=math.log(0.01)),
    "hue error": Wording("colour", "its hue is {:.0f} degrees off", lambda x: math.degrees(math.atan(x))),
    "share in its palette": Wording("colour", "{:.0%} of it has colours that the object has"),
    "share of its palette that is there": Wording("colour"),
    "colours that tell of it": Wording("rarity", "its colours point to the object by {:.2f} of 1"),
    "colours that tell of nothing else": Wording("rarity"),
    "its colours all around": Wording("rarity", "its surroundings have {:.0%} as much of those colours"),
    "contrast against the view's": _times("light", "it has {:.1f} times the view's contrast"),
    "chroma contrast against the view's": _times("light", "its colours vary {:.1f} times as much"),
    "gain": _times("light", "it is {:.1f} times as bright as the view"),
    "contrast gain against gain": _times("light", "its shading is {:.1f} times as deep as the view's"),
    "saturation against the view's": _times("light", "its colours are {:.1f} times as strong as the view's"),
    "edges along the silhouette": Wording(
        "outline", "the scene's edges follow {only}{:.0%} of its silhouette"
    ),
    "closeness": Wording("pattern"),
    "closeness to an intricate silhouette": Wording("outline"),
    "clarity of an intricate silhouette": Wording("outline"),
    "silhouette in the clearest channel": Wording("outline"),
    "one contrast all along the silhouette": Wording("outline"),
    "edge on the outline": Wording("outline", "there is an edge near {only}{:.0%} of its outline"),
    "close edge on the outline": Wording("outline", "there is an edge right on {only}{:.0%} of its outline"),
    "edge along the outline": Wording("outline"),
    "outline offset": Wording("outline"),
    "object's colour inside": Wording("outline", "{only}{:.0%} of its rim has the object's colour"),
    "object's colour outside": Wording("outline", "its colour runs on past {:.0%} of its outline"),
    "share in the scene": Wording("frame", "only {:.0%} of it is inside the picture"),
    "size": Wording("size", "it is only {:.0f} pixels across", lambda x: 2 * math.exp(x), math.log(60)),
    "size against the view's": _times("size", "it is {:.1f} times the view's size"),
    "shear": Wording("pose", "the view had to be stretched by {:.0%}", lambda x: 2 * x),
    "perspective": Wording("pose", "the view had to be tapered by {:.0%}", lambda x: 2 * x),
    "matching's score": Wording(
        "points",
        "matching points or edges back it with {only}{:.2f} of 1",
        none="no matching points or edges back it",
    ),
    "overlap with matching's box": Wording("points"),
    "grouping's score": Wording(
        "regions",
        "regions of its colours back it with {only}{:.2f} of 1",
        none="no regions of its colours back it",
    ),
    "overlap with grouping's box": Wording("regions"),
    "matching's score for another object": Wording("rival", "another object matches here with {:.2f}"),
    "grouping's score for another object": Wording("rival", "regions here fit another object with {:.2f}"),
    # The contest's. Their perfect values are those of a candidate that has the scene to itself.
    "share of its agreement that better candidates claim": Wording(
        "claims", "better candidates claim {:.0%} of what agrees", perfect=0
    ),
    "share that a better one of its object covers": Wording(
        "claims", "a better copy covers {:.0%} of it", perfect=0
    ),
    "share of its disagreement that others explain": Wording(
        "occluders", "other objects explain {:.0%} of it, where it disagrees", perfect=0
    ),
    "lead over the best other object in its place": _times(
        "runner-up", "its odds are {:.1f} times the runner-up's", perfect=8
    ),
    "closer fit than that object's": Wording(
        "runner-up", "its pattern's correlation is {:+.2f} on the runner-up's", perfect=0.3
    ),
    "odds below its object's best in the scene": Wording("copy", perfect=0),
    "lead over its object's next best place": Wording("lead", perfect=4),
    "size and turn of its object's best": Wording("row", "it has a sure copy's size and turn", perfect=0),
    "fit below that one's": Wording("copy", "another copy in the scene correlates {:.2f} better", perfect=0),
}


def wording_of(name: str) -> Wording:
    return WORDINGS.get(name, Wording(name, f"{name} is {{:.2f}}"))
