"""The benchmark's sets: where they are, how the drawn ones are made, and how results are scored."""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks import icons
from benchmarks.printed import draw_printed
from benchmarks.solids import draw_solids

NAMES = ("coil-paper", "coil-hard", "lmo", "grocery", "ycb", "planar")
DRAWN = {
    "printed-colour": lambda folder, photos, seed: draw_printed(folder, photos, seed, grey=False),
    "printed-grey": lambda folder, photos, seed: draw_printed(folder, photos, seed + 1, grey=True),
    "icons": icons.draw_set,
    "solids-camera": lambda folder, photos, seed: draw_solids(folder, photos, seed, studio=False),
    "solids-studio": lambda folder, photos, seed: draw_solids(folder, photos, seed + 1, studio=True),
}
"""Sets of our own, with kinds of thing that the benchmark lacks or has too few of."""


@dataclass(frozen=True)
class Bench:
    source: Path
    """The folder with `bench/` (the peers and the scorer) and `data/`."""
    work: Path
    """Where drawn sets and results are kept between runs."""

    @property
    def backgrounds(self) -> list[Path]:
        return sorted((self.source / "data" / "backgrounds").glob("*.jpg"))

    def folder(self, name: str, seed: int = 1) -> Path:
        """A set with `objects/`, `scenes/` and `truth.json`, drawn first if need be."""
        if not name.startswith("coil-") and name not in DRAWN:
            return self.source / "data" / "sets" / name
        folder = self.work / f"{name}-{seed}"
        if not folder.exists() and name in DRAWN:
            DRAWN[name](folder, self.backgrounds, seed)
        elif not folder.exists():
            subprocess.run(self.script("make_coil", name.removeprefix("coil-"), folder, seed), check=True)
        return folder

    def script(self, name: str, *arguments: object) -> list[str]:
        return [sys.executable, str(self.source / "bench" / f"{name}.py"), *map(str, arguments)]

    def score(self, folder: Path, detections: Path) -> dict:
        return json.loads(subprocess.check_output(self.script("score", folder, detections)))


def parser_for(description: str | None) -> argparse.ArgumentParser:
    """The arguments that name a `Bench`."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("source", type=Path, help="the folder with bench/ and data/")
    parser.add_argument(
        "--work", type=Path, default=Path("build/benchmarks"), help="where drawn sets are kept"
    )
    return parser
