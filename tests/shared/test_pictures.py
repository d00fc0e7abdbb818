import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import ExifTags, Image, ImageCms

from findling.shared.errors import InputError, NotFoundError
from findling.shared.pictures import encode_png, find_pictures, read_picture, read_scene
from tests.pictures import background, save, textured_object

COLOUR = background(size=(48, 32))
COLOUR[0, 0] = 255
GREY = np.ascontiguousarray(COLOUR[..., 1])


def encoded(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def difference(source, expected):
    pixels = read_picture(source).pixels
    assert pixels.shape == (*expected.shape[:2], 3)
    return np.abs(pixels - np.atleast_3d(expected).astype(int)).mean()


@pytest.mark.parametrize(
    ("format", "mode", "loss"),
    [
        *[(format, "RGB", 0) for format in ("PNG", "BMP", "TIFF", "PPM", "JPEG2000")],
        *[(format, "RGB", 6) for format in ("JPEG", "WEBP", "AVIF", "GIF")],
        ("PNG", "P", 16),
        ("JPEG", "CMYK", 6),
        ("TIFF", "CMYK", 0),
        ("TIFF", "LAB", 2),
    ],
)
def test_formats_and_modes_give_the_same_colours(format, mode, loss):
    assert difference(encoded(Image.fromarray(COLOUR).convert(mode), format), COLOUR) <= loss


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("picture", [GREY, COLOUR], ids=["grey", "colour"])
def test_any_depth_stored_in_16_bits_fills_the_range(picture, suffix, bits):
    deep = (np.atleast_3d(picture)[..., ::-1] / 255 * (2**bits - 1)).round().astype(np.uint16)
    assert difference(cv2.imencode(suffix, deep)[1].tobytes(), picture) == 0


def test_float_and_one_bit_files():
    assert difference(encoded(Image.fromarray(GREY / np.float32(255)), "TIFF"), GREY) == 0
    assert difference(encode_png(GREY > 128), (GREY > 128) * 255) == 0


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF", "WEBP"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [
        (1, COLOUR),
        (2, COLOUR[:, ::-1]),
        (3, COLOUR[::-1, ::-1]),
        (4, COLOUR[::-1]),
        (5, COLOUR.swapaxes(0, 1)),
        (6, np.rot90(COLOUR)),
        (7, COLOUR[::-1, ::-1].swapaxes(0, 1)),
        (8, np.rot90(COLOUR, -1)),
    ],
)
def test_pictures_come_upright(format, orientation, stored):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    assert difference(encoded(Image.fromarray(stored), format, exif=exif), COLOUR) < 6


def test_a_colour_profile_is_applied_and_a_damaged_one_ignored():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    assert difference(encoded(Image.fromarray(COLOUR[..., ::-1]), "PNG", icc_profile=swapped), COLOUR) < 0.5
    assert difference(encoded(Image.fromarray(COLOUR), "PNG", icc_profile=b"damaged"), COLOUR) == 0


@given(arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 9), st.just(3))))
def test_every_form_of_an_array_gives_pixels_fit_for_kernels(array):
    frozen = np.frombuffer(array.tobytes(), np.uint8).reshape(array.shape)
    forms = [array, frozen, np.asfortranarray(array), array / 255, Image.fromarray(array), encode_png(array)]
    for picture in [*map(read_picture, forms), read_picture(array[..., ::-1], bgr=True)]:
        np.testing.assert_array_equal(picture.pixels, array, strict=True)
        assert picture.pixels.flags.c_contiguous
        assert picture.pixels.flags.writeable


def test_missing_values_are_black():
    assert read_picture(np.array([[np.nan, 0.2, 1.0]])).pixels[0, :, 0].tolist() == [0, 51, 255]


def test_alpha_is_kept_unless_it_is_wholly_opaque():
    packet = textured_object()
    np.testing.assert_array_equal(read_picture(encode_png(packet)).alpha, packet[..., 3])
    assert read_picture(Image.fromarray(COLOUR).convert("RGBA")).alpha is None
    palette = Image.fromarray(np.array([[0, 1]], np.uint8)).convert("P")
    assert read_picture(encoded(palette, "PNG", transparency=0)).alpha.tolist() == [[0, 255]]


def test_the_colour_under_clear_pixels_never_matters():
    packet, other = textured_object(), textured_object()
    other[other[..., 3] == 0] = (255, 0, 255, 0)
    np.testing.assert_array_equal(read_scene(packet).pixels, read_scene(other).pixels)


def claiming(width, height):
    png = encode_png(GREY)
    header = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "the file is empty"),
        (b"Dear all,", "not a picture"),
        (encoded(Image.fromarray(background()), "JPEG")[:5000], "damaged or cut off"),
        (claiming(20_000, 15_000), "limit of 250 megapixels"),
        (claiming(90_000, 90_000), "limit of 250 megapixels"),
    ],
    ids=["empty", "text", "cut off", "large", "huge"],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, contents, cause):
    (tmp_path / "bad.jpg").write_bytes(contents)
    with pytest.raises(InputError, match=rf"^\S+bad\.jpg: .*{cause}.*$"):
        read_picture(tmp_path / "bad.jpg")


def test_a_missing_file_is_not_found():
    with pytest.raises(NotFoundError, match=r"absent\.png: no such file"):
        read_picture("absent.png")


@pytest.mark.parametrize(
    "source", [np.zeros(5), np.zeros((3, 9, 9)), np.zeros((0, 4)), np.array([["a"]]), None]
)
def test_what_is_no_picture_is_refused(source):
    with pytest.raises(InputError, match="must"):
        read_picture(source)


def test_folders_are_searched_at_any_depth_past_litter_and_loops(tmp_path):
    pictures = [save(tmp_path / name, GREY) for name in ("a/deep/é 猫 [1].JPG", "a/x.png", "b/x.png")]
    for name in (".DS_Store", "._x.jpg", "Thumbs.db", "a/notes.txt", "b/more.TXT", "README"):
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    (tmp_path / "a/out").symlink_to(tmp_path.parent)
    found = find_pictures([tmp_path, pictures[1], tmp_path / "missing.jpg"])
    assert found.files == (*pictures, tmp_path / "missing.jpg")
    assert found.skipped == {".txt": 2, "no extension": 1}


def test_a_folder_with_no_picture_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no pictures in this folder"):
        find_pictures([tmp_path])
