"""What a refusal costs past each limit, and what a search costs just below the largest ones.

python -m benchmarks.limits [--refusals]

Each row is a whole command, from its start. The searches need about 7 GB of memory.
"""

import argparse
import json
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.processes import FINDLING, run

PHOTO = (16_384, 12_288)  # What a 200-megapixel phone takes.
PLACES = (300, 200), (8_000, 6_000), (16_200, 12_100)  # Of the 120-pixel object, in that photo.
REFUSALS = {
    "pixels, of a scene": "find tea.png claim.png",
    "pixels, of an example": "add shop claim.png",
    "file size": "find tea.png long.jpg",
    "pages, of a PDF": "find tea.png long.pdf",
    "pages, of a TIFF": "find tea.png long.tif",
    "views": "add shop views",
    "name length": f"add shop tea.png --object {'x' * 501}",
}
SEARCHES = {
    "200 megapixels": "photo.jpg",
    "PDF of 10 pages": "10.pdf",
    "PDF of 100 pages": "100.pdf",
    "120 copies": "12.png",
    "1,200 copies": "120.png",
    "100 files": "100",
    "1,000 files": "1000",
}


def write_refused() -> None:
    """In a process of its own: a command's peak memory would start from that of its parent."""
    from findling.shared import limits
    from tests import files, pictures

    pictures.save(Path("tea.png"), pictures.textured_object(1))
    pictures.save(Path("small.png"), pictures.background())
    Path("claim.png").write_bytes(files.claiming(20_000, 15_000))
    os.truncate(pictures.save(Path("long.jpg"), pictures.background()), limits.MAX_FILE_BYTES + 1)
    Path("long.pdf").write_bytes(files.blank_pdf(limits.MAX_PAGES + 1))
    Path("long.tif").write_bytes(files.blank_tiff(limits.MAX_PAGES + 1))
    Path("views/tea").mkdir(parents=True)
    for number in range(limits.MAX_VIEWS + 1):
        Path(f"views/tea/{number}.png").touch()


def write_searched() -> None:
    import numpy as np

    from tests import files, pictures

    tea = pictures.textured_object(1)
    photo = np.tile(pictures.background(size=(1024, 1024)), (PHOTO[1] // 1024, PHOTO[0] // 1024, 1))
    for x, y in PLACES:
        around = np.s_[y - 100 : y + 100, x - 100 : x + 100]
        photo[around] = pictures.paste(photo[around], tea, (100, 100), angle=30)
    pictures.save(Path("photo.jpg"), photo, quality=90)
    page = pictures.paste(pictures.background(size=(1240, 1754)), tea, (600, 900))
    for count in (10, 100):
        Path(f"{count}.pdf").write_bytes(files.paged([page] * count, "pdf", resolution=150))
    for rows in (12, 120):
        pictures.save(Path(f"{rows}.png"), np.tile(tea[..., :3], (rows, 10, 1)))
    snapshot = pictures.paste(pictures.background(size=(320, 240)), tea, (160, 120))
    for count in (100, 1000):
        for number in range(count):
            pictures.save(Path(f"{count}/{number}.jpg"), snapshot)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--refusals", action="store_true", help="leave out the searches")
    only_refusals, home = parser.parse_args().refusals, Path.cwd()
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, None, os.chdir, [folder]) as writer:
        writer.submit(write_refused).result()
        if not only_refusals:
            writer.submit(write_searched).result()
        os.chdir(folder)
        os.environ["FINDLING_STORE"] = "store"
        run([*FINDLING, "find", "tea.png", "small.png"])  # Compiles the kernels, if need be.
        print("| Past the limit on | Seconds | CPU seconds | Peak MB | Message |\n|---|---|---|---|---|")
        for limit, arguments in REFUSALS.items():
            done = run([*FINDLING, *arguments.split()], expected=2)
            costs = f"{done.seconds:.2f} | {done.cpu_seconds:.2f} | {done.peak_mb:.0f}"
            print(f"| {limit} | {costs} | {done.messages.splitlines()[-1][-80:]} |", flush=True)
        if not only_refusals:
            print("\n| Scene | Seconds | CPU seconds | Peak MB | Found |\n|---|---|---|---|---|")
        for title, scene in () if only_refusals else SEARCHES.items():
            done = run([*FINDLING, "find", "tea.png", scene, "--json"], Path("out"))
            found = sum(len(json.loads(line)["detections"]) for line in Path("out").read_text().splitlines())
            print(
                f"| {title} | {done.seconds:.1f} | {done.cpu_seconds:.1f} | {done.peak_mb:.0f} | {found} |",
                flush=True,
            )
        os.chdir(home)


if __name__ == "__main__":
    main()
