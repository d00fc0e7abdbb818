"""The pipeline file: TOML that changes some stages of a route."""

import json
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from findling.pipeline.presets import preset_file
from findling.pipeline.routes import (
    CALIBRATION,
    DEFAULT_CALIBRATION,
    DEFAULT_ROUTE,
    NONE,
    REMOTE,
    STAGES,
    Route,
    Step,
    named_step,
    stage_named,
)
from findling.shared.errors import InputError
from findling.shared.text_files import BACKSLASHES, checked_path, not_utf8

LOCAL_KEYS = ("implementation", "settings")
REMOTE_KEYS = ("address", "token_env", "ca")


def choose_route(route: Route | None = None, preset: str | None = None) -> Route:
    """The route given, or that of the preset named, or else the default."""
    if route is not None and preset is not None:
        raise InputError("give a route or a preset, not both; read_route starts a file from a preset")
    return preset_route(preset) if route is None else route


def preset_route(name: str | None) -> Route:
    """The route that ships under this name. No name gives the default."""
    return DEFAULT_ROUTE if name is None else read_route(preset_file(name))


def read_route(path: str | os.PathLike[str], preset: str | None = None) -> Route:
    """The preset's route, with the file's steps in place of those of each stage that it names.

    The file may name the preset itself. With none, it starts from the default route.
    """
    file = Path(path)
    try:
        document = _parse(file.read_text(encoding="utf-8-sig"))
        base = _base(document.pop("preset", preset), preset)
        chosen = {stage: _steps(stage, entry, file.parent, base) for stage, entry in document.items()}
    except OSError as error:
        raise InputError(f"{file}: {str(error.strerror).lower()}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{file}: {not_utf8(error)}") from error
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    return tuple(step for stage in (*STAGES, CALIBRATION) for step in chosen.get(stage, _of(stage, base)))


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # Escaped, since the culprit may be a character that looks like a space or a quote.
        place = re.search(r"at line (\d+)", str(error))
        line = ": " + ascii(text.split("\n")[int(place[1]) - 1][:120]) if place else ""
        hint = f"; {BACKSLASHES}" if "Unescaped" in str(error) or "hex value" in str(error) else ""
        raise InputError(f"not valid TOML: {error}{line}{hint}") from error


def _base(named: object, asked: str | None) -> Route:
    if not isinstance(named, str | None):
        raise InputError(f"preset must be a string, not {named!r}")
    if asked not in (None, named):
        raise InputError(f"starts from the preset {named!r}, not from {asked!r}")
    return preset_route(named)


def _of(stage: str, route: Route) -> list[Step]:
    return [step for step in route if step.stage == stage]


def _steps(stage: str, entry: object, folder: Path, base: Route) -> list[Step]:
    entries = entry if isinstance(entry, list) else [entry]
    if (stage == CALIBRATION or stage_named(stage).makes != "hypotheses") and len(entries) != 1:
        raise InputError(f"[{stage}]: takes one implementation, not {len(entries)}")
    steps = []
    for number, one in enumerate(entries, 1):
        try:
            steps.append(_step(stage, one, folder, base))
        except InputError as error:
            place = f"[[{stage}]] number {number}" if len(entries) > 1 else f"[{stage}]"
            raise InputError(f"{place}: {error}") from error
    if not isinstance(entry, list) and _names_no_implementation(entry):
        steps += _of(stage, base)[1:]
    return [step for step in steps if step.implementation != NONE or stage in ("verification", CALIBRATION)]


def _names_no_implementation(entry: object) -> bool:
    """An address or settings alone stand for a stage's first step, which is the one that `serve` offers."""
    return "implementation" not in entry if isinstance(entry, dict) else ":" in str(entry)


def _step(stage: str, entry: object, folder: Path, base: Route) -> Step:
    if isinstance(entry, str):
        return named_step(stage, entry)
    if not isinstance(entry, dict):
        raise InputError(f"must be a name, an address or a table, not {entry!r}")
    for key, value in entry.items():
        _check_key(stage, key, value, remote="address" in entry)
    if "address" in entry:
        return Step(stage, REMOTE, entry | ({"ca": _beside(folder, entry["ca"])} if "ca" in entry else {}))
    before = _of(stage, (*base, *DEFAULT_ROUTE, DEFAULT_CALIBRATION))[0]
    name = entry.get("implementation", before.implementation)
    inherited = before.settings if name == before.implementation else {}
    return Step(stage, name, {**inherited, **_plain(entry.get("settings", {}))})


def _beside(folder: Path, path: str) -> str:
    """A path in the file is from the file's folder, with either kind of slash."""
    return str(folder / checked_path(path).replace("\\", "/"))


def _check_key(stage: str, key: str, value: object, *, remote: bool) -> None:
    if remote and key not in REMOTE_KEYS:
        raise InputError(f"{key!r} cannot go with an address, which takes only token_env and ca")
    if not remote and key in REMOTE_KEYS:
        raise InputError(f"{key} needs an address")
    if not remote and key not in LOCAL_KEYS:
        raise InputError(
            f"unknown key {key!r}; give an implementation or an address; settings go in [{stage}.settings]"
        )
    kind, noun = (dict, "a table") if key == "settings" else (str, "a string")
    if not isinstance(value, kind):
        raise InputError(f"{key} must be {noun}, not {value!r}")


def _plain(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """Settings are hashed and sent as JSON, which has no dates."""
    for name, value in settings.items():
        try:
            json.dumps(value)
        except TypeError as error:
            raise InputError(f"the setting {name} holds a date or a time: put it in quotes") from error
    return settings
