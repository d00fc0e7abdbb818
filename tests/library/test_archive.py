import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from findling.library.blobs import Blobs
from findling.pipeline.archive import (
    MAGIC,
    DamagedError,
    pack_enrolled,
    pack_model,
    unpack_enrolled,
    unpack_model,
)
from findling.shared.errors import InputError
from findling.shared.model import Model
from findling.shared.products import Features, Regions
from findling.shared.views import EnrolledView, View
from tests.library.toys import tile

DTYPES = st.sampled_from(["?", "u1", ">i4", "i8", "f2", "f4", "U5", "S3"])
ARRAYS = arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0))


def packed(contents):
    return bytearray().join(pack_model(Model(contents)))


@given(st.dictionaries(st.text(), ARRAYS | ARRAYS.map(np.transpose), max_size=4))
def test_arrays_come_back_the_same(contents):
    back = unpack_model(packed(contents)).arrays
    assert list(back) == list(contents)
    for name, array in contents.items():
        np.testing.assert_array_equal(back[name], array, strict=True)


@given(st.integers(0, 400), st.integers(0, 7))
def test_any_flipped_bit_or_cut_is_noticed(place, bit):
    archive = packed({"names": np.array(["mug", "茶碗"]), "jets": np.eye(5)})
    place %= len(archive)
    with pytest.raises(DamagedError):
        unpack_model(archive[:place])
    archive[place] ^= 1 << bit
    with pytest.raises(DamagedError):
        unpack_model(archive)


@pytest.mark.parametrize(
    "header",
    [b"[", b"7", b'[["a", "O", [1]]]', b'[["a", "<f8", [99]]]', b'[["a", "(", []]]', b'[["a", "u1", []]]'],
)
def test_nonsense_under_a_good_checksum_is_damage_too(header):
    body = (MAGIC + struct.pack("<I", len(header)) + header).ljust(128)
    with pytest.raises(DamagedError):
        unpack_enrolled(body + struct.pack("<I", zlib.crc32(body)))


def test_python_objects_are_refused():
    with pytest.raises(InputError, match="numbers or text, not of object"):
        packed({"code": np.array([print])})


def test_a_large_model_is_mapped_as_kernels_want_it(tmp_path):
    blobs, numbers = Blobs(tmp_path), np.arange(3_000_001)
    blobs.put_model("models/big", Model({"odd": np.ones(3, np.uint8), "numbers": numbers}))
    back = blobs.get_model("models/big").arrays["numbers"]
    blobs.delete(["models/absent", "models/big"])
    assert np.array_equal(back, numbers)
    assert (back.flags.owndata, back.flags.writeable, back.ctypes.data % 64) == (False, True, 0)
    assert blobs.get_model("models/big") is None


def test_an_enrolled_view_comes_back_the_same():
    view = View.cut("茶碗", "007", tile(0), tile(1)[..., 0] > 40)
    two, none = np.ones(2, np.float32), np.zeros(0)
    features = Features(np.eye(2), two, two, two, np.eye(2, 5000, dtype=np.float16))
    regions = Regions(view.size, view.pixels, view.mask.astype(np.int32), np.zeros((0, 2), int), none, none)
    back = unpack_enrolled(pack_enrolled(EnrolledView(view, features, regions)))
    assert (back.view.key, back.view.name, back.regions.scene_size) == (view.key, "007", (24, 18))
    np.testing.assert_array_equal(back.features.jets, features.jets, strict=True)
    np.testing.assert_array_equal(back.regions.labels, regions.labels, strict=True)
    assert unpack_enrolled(pack_enrolled(EnrolledView(view))).features is None
