"""What it costs to explain and to inspect a scene, beside finding its objects.

python -m benchmarks.explaining SOURCE [--scenes N]

It prints the median milliseconds for a scene of each set of SOURCE/data/sets, with all cores on it.
"""

from statistics import median

from benchmarks.sets import parser_for
from findling.client import Depth, Finder, examples_in
from findling.shared.pictures import find_pictures

DEPTHS = {
    "Find": False,
    "Explain in words": Depth(comparisons=False, layers=False),
    "With pictures": True,
    "Inspect": Depth(),
}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--scenes", type=int, default=10, help="how many of each set")
    arguments = parser.parse_args()
    print(f"| Set | {' | '.join(DEPTHS)} |\n|---|{'---:|' * len(DEPTHS)}")
    for folder in sorted((arguments.source / "data/sets").glob("*/")):
        finder = Finder(examples_in(folder / "objects"))
        scenes = find_pictures([folder / "scenes"]).files[: arguments.scenes]
        finder.inspect(scenes[0])  # Loads the code and the fonts.
        times = (
            median(finder.find(s, explain=depth).elapsed_ms for s in scenes) for depth in DEPTHS.values()
        )
        print(f"| {folder.name} | {' | '.join(f'{ms:.0f}' for ms in times)} |", flush=True)


if __name__ == "__main__":
    main()
