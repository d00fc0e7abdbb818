import io
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import ExifTags, Image

from findling.shared.errors import InputError, NotFoundError
from findling.shared.pictures import (
    encode_png,
    find_pictures,
    pages_of,
    read_picture,
    read_reduced,
    read_scene,
)
from tests.files import blank_pdf, box, claiming, encoded, heif, oriented, paged, png, with_profile
from tests.pictures import background, save, textured_object

COLOUR = background(size=(48, 32))
COLOUR[0, 0] = 255
GREY = np.ascontiguousarray(COLOUR[..., 1])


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
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_come_upright(format, orientation):
    assert difference(oriented(COLOUR, orientation, format), COLOUR) < 6


def test_a_colour_profile_is_applied_whatever_its_name_and_a_damaged_one_ignored():
    assert difference(with_profile(COLOUR), COLOUR) < 0.5
    assert difference(encoded(Image.fromarray(COLOUR), "PNG", icc_profile=b"damaged"), COLOUR) == 0


def tiff(samples, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, samples, **{"photometric": "rgb"} | options)
    return file.getvalue()


@pytest.mark.parametrize("planes", ["contig", "separate"])
@pytest.mark.parametrize(
    ("kind", "white"), [("f2", 1), ("f4", 1), (">f4", 255), ("f8", 1), ("u2", 4095), ("u4", 2**32 - 1)]
)
def test_deep_colour_in_a_tiff_comes_upright_in_any_layout(kind, white, planes):
    stored = (np.rot90(COLOUR) / 255 * white).astype(kind)
    samples = np.moveaxis(stored, 2, 0) if planes == "separate" else stored
    turned = [(ExifTags.Base.Orientation, "H", 1, 6)]
    assert difference(tiff(samples, planarconfig=planes, extratags=turned), COLOUR) < 0.6


def test_rare_tiffs_and_deep_colour_with_alpha():
    assert difference(tiff(65535 - GREY * np.uint16(257), photometric="miniswhite"), GREY) == 0
    assert difference(tiff(COLOUR, bigtiff=True, byteorder=">"), COLOUR) == 0
    deep = np.dstack([COLOUR[..., ::-1] * np.uint16(16), np.full(GREY.shape, 65535, np.uint16)])
    assert difference(cv2.imencode(".png", deep)[1].tobytes(), COLOUR) < 0.6


def test_thumbnails_are_no_pages_and_a_cut_off_tiff_loses_only_its_end():
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        for samples, kind in (
            (COLOUR, 0),
            (COLOUR[::2, ::2], 1),
            (COLOUR[::-1] / np.float32(255), 0),
            (COLOUR, 0),
        ):
            last = file.tell()
            writer.write(samples, photometric="rgb", subfiletype=kind, metadata=None)
    first, second, third = pages_of(file.getvalue()[: last + 20])
    assert (difference(first, COLOUR), difference(second, COLOUR[::-1])) == (0, 0)
    with pytest.raises(InputError, match="damaged or cut off"):
        read_picture(third)


def test_a_scanned_page_keeps_its_pixels_and_a_drawn_one_has_200_to_the_inch():
    for resolution in (72, 150, 300):
        assert difference(paged([COLOUR], "pdf", resolution=resolution, quality=95), COLOUR) < 4
    assert read_scene(blank_pdf(1, (72, 144))).pixels.shape == (400, 200, 3)


def test_pages_are_read_on_many_threads_at_once():
    pictures = [np.full((16, 16), level, np.uint8) for level in range(0, 240, 4)]
    with ThreadPoolExecutor(8) as pool:
        read = pool.map(read_scene, pages_of(paged(pictures, "pdf")))
    assert [scene.pixels[8, 8, 0] for scene in read] == pytest.approx(range(0, 240, 4), abs=1)


def test_an_avif_is_cropped_then_turned_and_may_have_two_tables():
    plain = encoded(Image.fromarray(COLOUR), "AVIF", quality=95)

    def copied(kind):
        start = plain.index(kind) - 4
        return plain[start : start + int.from_bytes(plain[start : start + 4])]

    clap = box(b"clap", struct.pack(">8i", 20, 1, 10, 1, -4, 1, 6, 2))
    properties = [*map(copied, (b"ispe", b"pixi", b"av1C", b"colr")), clap, box(b"irot", b"\1")]
    for tables in (1, 2):
        file = heif(b"avif", b"av01", properties, copied(b"mdat")[8:], tables)
        assert difference(file, np.rot90(COLOUR[14:24, 10:30])) < 3


def test_a_grey_that_stands_for_clear_does_so_at_any_depth():
    deep = Image.fromarray(np.array([[300, 65535]], np.uint16))
    assert read_picture(encoded(deep, "PNG", transparency=65535)).alpha.tolist() == [[255, 0]]
    parts = {b"IHDR": struct.pack(">IIB4x", 2, 1, 4), b"tRNS": b"\0\x0f", b"IDAT": zlib.compress(b"\0\x3f")}
    assert read_picture(png(parts)).alpha.tolist() == [[255, 0]]


def test_a_jpeg_is_read_small_with_its_full_displayed_size():
    shown = background(size=(640, 480))
    scene, size = read_reduced(oriented(shown, 6, "JPEG"), 100 * 100)
    assert (scene.size, size) == ((160, 120), (640, 480))
    assert difference(scene.pixels, cv2.resize(shown, scene.size, interpolation=cv2.INTER_AREA)) < 3
    assert read_reduced(encode_png(shown), 100 * 100)[0].size == size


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


def test_folders_are_searched_past_links_that_loop_and_hold_pdfs_only_as_scenes(tmp_path):
    pictures = [save(tmp_path / name, GREY) for name in ("a/deep/x.JPG", "a/x.png", "b/x.png")]
    (tmp_path / "b/y.pdf").touch()
    for link, target in {"a/loop": tmp_path, "a/out": tmp_path.parent, "a/self": "self"}.items():
        (tmp_path / link).symlink_to(target)
    found = find_pictures([tmp_path, pictures[1], tmp_path / "missing.jpg"])
    assert found.files == (*pictures, tmp_path / "missing.jpg")
    assert found.skipped == {".pdf": 1, "no extension": 1}
    assert find_pictures([tmp_path], documents=True).files == (*pictures, tmp_path / "b/y.pdf")
