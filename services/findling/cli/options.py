"""The arguments and options that commands share."""

import math
import re
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, cast

from typer import Argument, BadParameter, Option

if TYPE_CHECKING:
    from findling.client.queries import Wishes

Catalog = Annotated[str, Argument(metavar="CATALOG", help="The catalog's name.")]
Scenes = Annotated[list[str], Argument(metavar="SCENE", help="Pictures, folders of them, or - for stdin.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON in place of a table.")]
Pipeline = Annotated[Path | None, Option("--pipeline", metavar="FILE", help="What runs each stage.")]
Authority = Annotated[
    Path | None,
    Option("--ca", metavar="FILE", envvar="FINDLING_CA", help="PEM certificates to trust. Switches TLS on."),
]
# Spelt out, since the pipeline's own list would load numpy before `--help` could answer.
StageName = Literal["encoding", "matching", "segmentation", "grouping", "verification"]
PresetName = Literal["mascot", "memori"]
Preset = Annotated[PresetName | None, Option("--preset", help="A paper's method, in place of the default.")]

_NUMBER = r"\s*[-+]?(\d+\.?\d*|\.\d+)\s*"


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
        if not re.fullmatch(",".join([_NUMBER] * 4), text):
            raise BadParameter(f"{text!r} must be x, y, width and height in pixels, such as 40,25,120,80")
        return cls(map(float, text.split(",")))


class Range(tuple[float, ...]):
    """Two ends, which one number gives alike."""

    @classmethod
    def parse(cls, text: str) -> "Range":
        if not re.fullmatch(f"{_NUMBER}(:{_NUMBER})?", text):
            raise BadParameter(f"{text!r} must be a number, or a range such as 0.5:2")
        ends = text.split(":")
        return cls((float(ends[0]), float(ends[-1])))


@dataclass(frozen=True)
class Cutting:
    """Where an example shows its object."""

    mask: Annotated[
        Path | None,
        Option("--mask", metavar="FILE", help="A picture of the example's size, white on the object."),
    ] = None
    box: Annotated[
        Rectangle | None,
        Option("--box", metavar="X,Y,W,H", parser=Rectangle.parse, help="Use only this part of the example."),
    ] = None
    sketch: Annotated[bool, Option("--sketch", help="The example is a line drawing of the object.")] = False


@dataclass(frozen=True)
class Marking(Cutting):
    """What the examples show, and where."""

    object: Annotated[
        str | None,
        Option("--object", metavar="NAME", help="Take all examples as views of one object of this name."),
    ] = None


@dataclass(frozen=True)
class Wanted:
    """Which detections are reported. The fields are named as the Python API's keywords."""

    min_score: Annotated[
        float | None,
        Option("--min-score", metavar="X", min=0, max=1, help="Report from this score up, not the default."),
    ] = None
    region: Annotated[
        Rectangle | None,
        Option("--region", metavar="X,Y,W,H", parser=Rectangle.parse, help="Where objects' centres lie."),
    ] = None
    scale: Annotated[
        Range | None,
        Option("--scale", metavar="MIN:MAX", parser=Range.parse, help="One number makes the fit rigid."),
    ] = None
    angle: Annotated[
        Range | None,
        Option("--angle", metavar="MIN:MAX", parser=Range.parse, help="Degrees counter-clockwise: -10:10."),
    ] = None
    objects: Annotated[
        list[str] | None, Option("--object", metavar="NAME", help="Report only this object. May be repeated.")
    ] = None
    most: Annotated[
        int | None, Option("--max", metavar="N", min=1, help="Report only the best N of each scene.")
    ] = None
    mirror: Annotated[bool, Option("--mirror", help="Also find mirror images.")] = False
    ignore_colour: Annotated[
        bool, Option("--ignore-colour", help="Go by shape and texture: another theme, or other light.")
    ] = False

    def __post_init__(self) -> None:
        from findling.client.queries import query_of

        query_of(self.wishes)  # Refuse the impossible before any time is spent.

    @property
    def wishes(self) -> "Wishes":
        return cast("Wishes", {field.name: getattr(self, field.name) for field in fields(Wanted)})


@dataclass(frozen=True)
class Search(Wanted):
    """How scenes are searched."""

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
    labels: Annotated[
        Path | None,
        Option("--labels", metavar="FOLDER", help="Write each scene as a PNG of its detections' numbers."),
    ] = None
    crops: Annotated[
        Path | None,
        Option("--crops", metavar="FOLDER", help="Write a transparent cut-out of each detection."),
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
