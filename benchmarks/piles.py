"""How often `hides` is right, and how well label images fit, for pairs of objects that overlap.

python -m benchmarks.piles SOURCE [--scenes N]

The objects are COIL's, pasted on photos at any turn. Only scenes in which both were found count.
"""

from collections import defaultdict

import numpy as np
from PIL import Image

from benchmarks.sets import Bench, parser_for
from findling.client import Example, Finder, examples_in
from findling.library.examples import cut_view
from tests.pictures import paste

SIZE = (400, 300)
BANDS = {"none": 0, "to 5%": 0.05, "to 15%": 0.15, "to 50%": 0.5}  # How much of the one behind is hidden.


def cover(object: np.ndarray, pose: tuple) -> np.ndarray:
    return paste(np.zeros((*SIZE[::-1], 3), np.uint8), object[..., [3, 3, 3, 3]], *pose)[..., 0] > 127


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--scenes", type=int, default=200)
    arguments, random = parser.parse_args(), np.random.default_rng(0)
    bench = Bench(arguments.source, arguments.work)
    firsts = {example.object: example for example in examples_in(bench.folder("coil-hard") / "objects")}
    views = [cut_view(example) for example in firsts.values()]
    objects = {view.object: np.dstack([view.pixels, view.mask * np.uint8(255)]) for view in views}
    finder = Finder([Example(picture, name) for name, picture in objects.items()])
    outcomes = defaultdict(list)
    for _ in range(arguments.scenes):
        names, turn = random.choice(sorted(objects), 2, replace=False), random.uniform(0, 2 * np.pi)
        step = random.uniform(20, 55) * np.array([np.cos(turn), np.sin(turn)])
        poses = [(np.divide(SIZE, 2) + side * step, 1, random.uniform(0, 360)) for side in (-1, 1)]
        scene = np.array(Image.open(random.choice(bench.backgrounds)).convert("RGB").resize(SIZE))
        for name, pose in zip(names, poses, strict=True):
            scene = paste(scene, objects[name], *pose)
        behind, before = (cover(objects[name], pose) for name, pose in zip(names, poses, strict=True))
        result, hidden = finder.find(scene), (behind & before).sum() / behind.sum()
        if sorted(result.objects) == sorted(names) and hidden <= max(BANDS.values()):
            back, front = (result.objects.tolist().index(name) for name in names)
            labels, hides = result.label_image(), result.hides()
            pairs = (labels == back + 1, behind & ~before), (labels == front + 1, before)
            overlap = np.mean([(ours & true).sum() / (ours | true).sum() for ours, true in pairs])
            band = next(band for band, most in BANDS.items() if hidden <= most)
            outcomes[band].append((back in hides[front], front in hides[back], not any(hides), overlap))
    print("| Hidden | Scenes | Right order | Wrong order | None given | Labels' IoU |")
    print("|---|---|---|---|---|---|")
    for band in filter(outcomes.get, BANDS):
        *counts, overlaps = np.transpose(outcomes[band])
        cells = band, len(overlaps), *(int(each.sum()) for each in counts), f"{overlaps.mean():.3f}"
        print(f"| {' | '.join(map(str, cells))} |")


if __name__ == "__main__":
    main()
