"""The arguments and options that commands share."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Option

Catalog = Annotated[str, Argument(metavar="CATALOG", help="The catalog's name.")]
Scenes = Annotated[list[str], Argument(metavar="SCENE", help="Pictures, folders of them, or - for stdin.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON in place of a table.")]
Pipeline = Annotated[Path | None, Option("--pipeline", metavar="FILE", help="What runs each stage.")]
Authority = Annotated[
    Path | None,
    Option("--ca", metavar="FILE", envvar="FINDLING_CA", help="PEM certificates to trust. Switches TLS on."),
]
MinScore = Annotated[
    float | None,
    Option("--min-score", metavar="X", min=0, max=1, help="Report from this score up, not the default."),
]
# Spelt out, since the pipeline's own list would load numpy before `--help` could answer.
StageName = Literal["encoding", "matching", "segmentation", "grouping", "verification"]
PresetName = Literal["mascot", "memori"]
Preset = Annotated[PresetName | None, Option("--preset", help="A paper's method, in place of the default.")]


@dataclass(frozen=True)
class Expectation:
    """How many detections a scene should have."""

    fewest: int
    most: float

    @classmethod
    def parse(cls, text: str) -> "Expectation":
        if not re.fullmatch(r"\d+(:\d*)?|:\d+", text):
            raise BadParameter(f"{text!r} must be a count such as 3, or a range such as 2:5, 2: or :5")
        fewest, most = text.split(":") if ":" in text else (text, text)
        expectation = cls(int(fewest or 0), int(most) if most else math.inf)
        if expectation.fewest > expectation.most:
            raise BadParameter(f"{text!r} must have the smaller count first")
        return expectation

    def __contains__(self, count: int) -> bool:
        return self.fewest <= count <= self.most

    def __str__(self) -> str:
        if self.most == math.inf:
            return f"at least {self.fewest}"
        return str(self.most) if self.fewest == self.most else f"{self.fewest} to {self.most}"


class Rectangle(tuple[float, ...]):
    """X, y, width and height. Typer would take a plain tuple for four arguments."""

    @classmethod
    def parse(cls, text: str) -> "Rectangle":
        if not re.fullmatch(r",".join([r"\s*-?\d+(\.\d*)?\s*"] * 4), text):
            raise BadParameter(f"{text!r} must be x, y, width and height in pixels, such as 40,25,120,80")
        return cls(map(float, text.split(",")))


@dataclass(frozen=True)
class Marking:
    """What the examples show, and where."""

    object: Annotated[
        str | None,
        Option("--object", metavar="NAME", help="Take all examples as views of one object of this name."),
    ] = None
    mask: Annotated[
        Path | None,
        Option("--mask", metavar="FILE", help="A picture of the example's size, white on the object."),
    ] = None
    box: Annotated[
        Rectangle | None,
        Option("--box", metavar="X,Y,W,H", parser=Rectangle.parse, help="Use only this part of the example."),
    ] = None


@dataclass(frozen=True)
class Search:
    """How scenes are searched."""

    min_score: MinScore = None
    jobs: Annotated[
        int | None,
        Option("--jobs", metavar="N", min=1, help="Scenes to search at once. By default, one for each core."),
    ] = None


@dataclass(frozen=True)
class Outputs:
    """What becomes of the results."""

    as_json: AsJson = False
    csv: Annotated[Path | None, Option("--csv", metavar="FILE", help="Write a row for each detection.")] = (
        None
    )
    coco: Annotated[Path | None, Option("--coco", metavar="FILE", help="Write a COCO data set.")] = None
    counts: Annotated[
        Path | None,
        Option("--counts", metavar="FILE", help="Write each scene's count of each object, as .csv or .xlsx."),
    ] = None
    draw: Annotated[
        Path | None,
        Option("--draw", metavar="FOLDER", help="Write each scene with outlines, names and scores."),
    ] = None
    expect: Annotated[
        Expectation | None,
        Option(
            "--expect",
            metavar="N|MIN:MAX",
            parser=Expectation.parse,
            help="Exit with status 4 unless every scene has this many detections.",
        ),
    ] = None
