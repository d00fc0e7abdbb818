"""Named routes. Each is a pipeline file in this folder."""

from pathlib import Path

from findling.shared.errors import NotFoundError

_FILES = {file.stem: file for file in sorted(Path(__file__).parent.glob("*.toml"))}

PRESETS = tuple(_FILES)


def preset_file(name: str) -> Path:
    if name not in _FILES:
        raise NotFoundError(f"there is no preset {name!r}; the presets are {', '.join(PRESETS)}")
    return _FILES[name]
