"""The pipeline file: TOML that changes some stages of a route."""

import json
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from findling.pipeline.routes import DEFAULT_ROUTE, NONE, REMOTE, STAGES, Route, Step, named_step, stage_named
from findling.shared.errors import InputError

LOCAL_KEYS = ("implementation", "settings")
REMOTE_KEYS = ("address", "token_env", "ca")


def read_route(path: str | os.PathLike[str]) -> Route:
    """The default route, with the file's steps in place of those of each stage that it names."""
    file = Path(path)
    try:
        document = _parse(file.read_text(encoding="utf-8-sig"))
        chosen = {stage: _steps(stage, entry, file.parent) for stage, entry in document.items()}
    except OSError as error:
        raise InputError(f"{file}: {str(error.strerror).lower()}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{file}: not UTF-8 text; save it as UTF-8") from error
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    return tuple(step for stage in STAGES for step in chosen.get(stage, _defaults(stage)))


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # Escaped, since the culprit may be a character that looks like a space or a quote.
        place = re.search(r"at line (\d+)", str(error))
        line = ": " + ascii(text.split("\n")[int(place[1]) - 1][:120]) if place else ""
        raise InputError(f"not valid TOML: {error}{line}") from error


def _defaults(stage: str) -> list[Step]:
    return [step for step in DEFAULT_ROUTE if step.stage == stage]


def _steps(stage: str, entry: object, folder: Path) -> list[Step]:
    entries = entry if isinstance(entry, list) else [entry]
    if stage_named(stage).makes != "hypotheses" and len(entries) != 1:
        raise InputError(f"[{stage}]: takes one implementation, not {len(entries)}")
    steps = []
    for number, one in enumerate(entries, 1):
        try:
            steps.append(_step(stage, one, folder))
        except InputError as error:
            place = f"[[{stage}]] number {number}" if len(entries) > 1 else f"[{stage}]"
            raise InputError(f"{place}: {error}") from error
    return [step for step in steps if step.implementation != NONE or stage == "verification"]


def _step(stage: str, entry: object, folder: Path) -> Step:
    if isinstance(entry, str):
        return named_step(stage, entry)
    if not isinstance(entry, dict):
        raise InputError(f"must be a name, an address or a table, not {entry!r}")
    for key, value in entry.items():
        _check_key(stage, key, value, remote="address" in entry)
    if "address" in entry:
        return Step(stage, REMOTE, entry | ({"ca": str(folder / entry["ca"])} if "ca" in entry else {}))
    name = entry.get("implementation", _defaults(stage)[0].implementation)
    return Step(stage, name, _plain(entry.get("settings", {})))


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
