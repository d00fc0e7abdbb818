"""A folder of small pictures, a few of which show a tin or a plain part."""

from functools import cache

from findling.client import Example
from tests.pictures import background, paste, plain_object, save, textured_object

SIZE = (320, 240)
TIN, PART = Example(textured_object(1), "tin", "front"), Example(plain_object(2), "part", "front")
TINS = {3: ((90, 80), 1.0, 0), 17: ((220, 150), 0.8, 130), 29: ((160, 120), 1.3, -60)}
PARTS = {5: ((100, 140), 1.0, 40), 22: ((230, 90), 0.7, 200)}
COUNT = 32  # Too many to be searched whole.


@cache
def picture(number):
    scene = paste(background(number, SIZE), textured_object(100 + number)[30:60, :80], (50, 205))
    for example, poses in (TIN, TINS), (PART, PARTS):
        scene = paste(scene, example.picture, *poses[number]) if number in poses else scene
    return scene


def make_album(folder, numbers=range(COUNT)):
    for number in numbers:
        save(folder / f"{number}.jpg", picture(number), quality=92)
    return folder


def numbers_of(results):
    return sorted(
        int(result.image.replace("\\", "/").rpartition("/")[2].partition(".")[0]) for result in results
    )
