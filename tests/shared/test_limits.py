import io
import os
import re
from pathlib import Path

import numpy as np
import pytest

from findling.shared import limits
from findling.shared.limits import LimitError
from findling.shared.pictures import pages_of, pixels_of, read_file, read_picture, read_stream
from tests.files import blank_pdf, blank_tiff, claiming, paged
from tests.pictures import flat, save

UNITS = {"": 1, "characters": 1, "megapixels": 10**6, "MB": 10**6, "GB": 10**9, "MiB": 2**20}


def test_the_table_in_the_docs_has_every_limit_with_its_value():
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text(encoding="utf-8")
    rows = re.findall(r"\| ([\d,]+) ?(\w*) \| `(\w+)` \|", page)
    stated = {name: int(number.replace(",", "")) * UNITS[unit] for number, unit, name in rows}
    assert stated == {name: value for name, value in vars(limits).items() if name.startswith("MAX_")}


@pytest.mark.parametrize("read", [read_picture, read_file, pixels_of])
def test_a_file_past_the_limit_is_refused(tmp_path, read):
    os.truncate(path := save(tmp_path / "long.jpg", flat()), limits.MAX_FILE_BYTES + 1)
    with pytest.raises(LimitError, match=r"long\.jpg: .* limit of 1,000 MB"):
        read(path)


def test_an_endless_pipe_is_read_only_as_far_as_the_limit(monkeypatch):
    class Endless(io.RawIOBase):
        def read(self, size):
            return bytes(size)

    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 5_000_000)
    with pytest.raises(LimitError, match="limit of 5 MB"):
        read_stream(Endless())


@pytest.mark.parametrize("blank", [blank_pdf, blank_tiff])
def test_pages_are_listed_up_to_the_limit(blank):
    assert len(pages_of(blank(limits.MAX_PAGES))) == limits.MAX_PAGES
    with pytest.raises(LimitError, match="limit of 5,000 pages"):
        pages_of(blank(limits.MAX_PAGES + 1))


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_pixels_are_counted_wherever_they_are_claimed():
    assert pixels_of(claiming(16_384, 12_288)) == 16_384 * 12_288
    scan = paged([flat(size=(8, 8))], "pdf").replace(b"/Width 8", b"/Width 99999999")
    for source in (np.broadcast_to(np.uint8(0), (20_000, 15_000)), scan):
        with pytest.raises(LimitError, match="limit of 250 megapixels"):
            read_picture(source)
