"""Labelled pictures from a COCO file, and the file that each of them means."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import AfterValidator, BaseModel, Field, FiniteFloat, PositiveInt, ValidationError

from findling.shared.errors import InputError
from findling.shared.pictures import Page, pages_of
from findling.shared.segmentations import Segmentation
from findling.shared.text_files import BACKSLASHES, checked_path, not_utf8


def composed(name: str) -> str:
    """One spelling of each accent: macOS names files with the letter and its accent apart."""
    return unicodedata.normalize("NFC", name)


Id = Annotated[int | str, Field(union_mode="left_to_right")]
Name = Annotated[str, Field(min_length=1), AfterValidator(composed)]
Length = Annotated[FiniteFloat, Field(ge=0)]


class Instance(NamedTuple):
    object: str
    box: tuple[float, float, float, float]
    ignore: bool = False
    """Finding it is neither right nor wrong."""
    crowd: bool = False
    """The box holds many, so any number of detections inside it are neither right nor wrong."""
    segmentation: Segmentation | None = None
    """Its outline, if one was drawn."""


@dataclass(frozen=True)
class TrueScene:
    file_name: str
    size: tuple[int, int] | None
    instances: list[Instance] = field(default_factory=list)
    page: int | None = None
    """Of a PDF or a TIFF, from 1."""

    def page_in(self, file: Path, truth: Path) -> int | None:
        """The page of `file` that is meant, if it has pages. Among several, `truth` must say which."""
        if self.page is not None:
            return self.page
        try:
            only, *others = pages_of(file)
        except InputError:  # Reading it will say what is wrong.
            return None
        if others:
            raise InputError(f'{truth}: {self.file_name} has several pages; give its image a "page", from 1')
        return only.number if isinstance(only, Page) else None


class _Record(BaseModel, coerce_numbers_to_str=True, str_strip_whitespace=True):
    pass


class _Image(_Record):
    id: Id
    file_name: Annotated[Name, AfterValidator(checked_path)]
    width: int | None = None
    height: int | None = None
    page: PositiveInt | None = None

    @property
    def size(self) -> tuple[int, int] | None:
        return (self.width, self.height) if self.width and self.height else None


class _Category(_Record):
    id: Id
    name: Name


class _Annotation(_Record):
    image_id: Id
    category_id: Id
    bbox: tuple[FiniteFloat, FiniteFloat, Length, Length]
    ignore: bool | None = None
    iscrowd: bool | None = None
    segmentation: Any = None  # Checked when it is used, since scoring needs only the box.


class _Coco(_Record):
    images: Annotated[list[_Image], Field(min_length=1)]
    categories: list[_Category]
    annotations: list[_Annotation]


Numbered = TypeVar("Numbered", _Image, _Category)

_NO_OUTLINE: tuple[object, ...] = (None, [], [[]], {}, "")  # Labelling tools write each of these for a box.


def read_truth(path: Path) -> list[TrueScene]:
    coco = _parse(path)
    categories = _by_id(path, "categories", coco.categories)
    scenes = {
        id: TrueScene(image.file_name, image.size, page=image.page)
        for id, image in _by_id(path, "images", coco.images).items()
    }
    for index, entry in enumerate(coco.annotations):
        place = f"{path}: annotations.{index}"
        if entry.image_id not in scenes:
            raise InputError(f"{place}: no image has the id {entry.image_id}")
        if entry.category_id not in categories:
            raise InputError(f"{place}: no category has the id {entry.category_id}")
        name = categories[entry.category_id].name
        outline = Segmentation(entry.segmentation, place) if entry.segmentation not in _NO_OUTLINE else None
        instance = Instance(name, entry.bbox, bool(entry.ignore), bool(entry.iscrowd), outline)
        scenes[entry.image_id].instances.append(instance)
    return list(scenes.values())


def locate(truth: Sequence[TrueScene], files: Iterable[Path]) -> list[Path | None]:
    """The file of each scene: the one whose path ends most like its name, from whatever machine."""
    by_ending = defaultdict(list)
    for file in files:
        for ending in _endings(str(file)):
            by_ending[ending].append(file)
    located = []
    for scene in truth:
        best = next((by_ending[ending] for ending in _endings(scene.file_name) if ending in by_ending), [])
        # Of a/x.jpg and a/b/x.jpg, "x.jpg" means the first.
        nearest = [file for file in best if len(file.parts) == min(len(each.parts) for each in best)]
        if len(nearest) > 1:
            raise InputError(f"{scene.file_name} could be {nearest[0]} or {nearest[1]}; give only its folder")
        located.append(nearest[0] if nearest else None)
    return located


def _endings(path: str) -> list[tuple[str, ...]]:
    """Longest first, with either kind of slash, and blind to case as Windows and macOS are."""
    parts = PureWindowsPath(composed(path).casefold()).parts
    return [parts[start:] for start in range(len(parts))]


def _parse(path: Path) -> _Coco:
    try:
        return _Coco.model_validate(json.loads(path.read_bytes()))
    except OSError as error:
        raise InputError(f"{path}: {str(error.strerror).lower()}") from error
    except ValidationError as error:
        raise InputError(f"{path}: not COCO ground truth: {_first_problem(error)}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: {not_utf8(error)}") from error
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: not JSON: {_with_culprit(error)}") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}: not COCO ground truth: nested too deeply, or a number too long") from error


def _first_problem(error: ValidationError) -> str:
    first = error.errors()[0]
    if not (place := ".".join(map(str, first["loc"]))):
        return "it needs images, categories and annotations"
    return f"{place}: {first.get('ctx', {}).get('error') or first['msg'].lower()}"


def _with_culprit(error: json.JSONDecodeError) -> str:
    """Escaped, since the culprit may be a character that looks like a space or a quote."""
    if not error.doc.strip():
        return "the file is empty"
    culprit = error.doc[error.pos : error.pos + 20].split("\n")[0]
    hint = f"; {BACKSLASHES}" if "escape" in error.msg else ""
    return f"line {error.lineno}, column {error.colno}: {error.msg.lower()}, at {culprit!a}{hint}"


def _by_id(path: Path, kind: str, records: Sequence[Numbered]) -> dict[int | str, Numbered]:
    by_id: dict[int | str, Numbered] = {}
    for record in records:
        if by_id.setdefault(record.id, record) != record:
            raise InputError(f"{path}: two {kind} have the id {record.id}")
    return by_id
