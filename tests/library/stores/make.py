"""Keep a store of today's format beside this file: `python -m tests.library.stores.make`.

Run it once for each migration, and never again for that one: the point is that it was written back then.
"""

import tempfile
import zipfile
from pathlib import Path

import cv2
import numpy as np

from findling.client import Example, open_library
from findling.library.schema import REVISION
from tests.pictures import flat, paste, textured_object

TEA, SOAP, TIN = (textured_object(seed, (64, 48)) for seed in (1, 2, 3))


def examples():
    shelf = paste(flat((90, 90, 90), (100, 80)), TIN, (50, 40))
    return [
        Example(TEA, "thé 茶", "front"),
        Example(SOAP[..., :3], "soap", "masked", mask=np.ascontiguousarray(SOAP[..., 3])),
        Example(shelf, "tin", "boxed", box=(18, 16, 64, 48)),
    ]


def later_examples():
    """What the first format could not hold."""
    sail = cv2.polylines(flat(size=(90, 70)), [np.array([[9, 9], [80, 20], [40, 60]])], True, (0, 0, 0), 2)
    return [
        Example(textured_object(4, (64, 48)), "tin", "boxed", negative=True),
        Example(sail, "sail", "drawn", sketch=True),
    ]


def main():
    with tempfile.TemporaryDirectory() as folder:
        with open_library(folder) as library:
            library.add("shop", examples())
            library.calibrate("shop", false_hits=0.001)
            library.add("empty", [])
            library.add("later", later_examples())
        with zipfile.ZipFile(Path(__file__).with_name(f"{REVISION}.zip"), "x", zipfile.ZIP_DEFLATED) as kept:
            for file in sorted(filter(Path.is_file, Path(folder).rglob("*"))):
                if file.parent.name not in ("enrolled", "models"):
                    kept.write(file, file.relative_to(folder))


if __name__ == "__main__":
    main()
