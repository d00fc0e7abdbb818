"""The most that Findling takes. Each lies above real use, and is checked before the work that it bounds."""

from findling.shared.errors import InputError

MAX_PIXELS = 250_000_000
MAX_FILE_BYTES = 1_000_000_000  # Any file fits a request.
MAX_PAGES = 5_000
MAX_REQUEST_BYTES = 1 << 30
MAX_VIEWS = 50_000  # Of a catalog or a finder, whose models must fit the memory.
MAX_NAME = 500  # Characters.
MAX_CATALOG_BYTES = 100_000_000_000  # Of an exported catalog.

TOO_MANY_PIXELS = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"


class LimitError(InputError):
    """What was given is past one of the limits."""


def check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise LimitError(f"{width}x{height} pixels is {TOO_MANY_PIXELS}")


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise LimitError(f"the file is larger than the limit of {MAX_FILE_BYTES // 10**6:,} MB")


def check_pages(count: int) -> None:
    if count > MAX_PAGES:
        raise LimitError(f"the file has more than the limit of {MAX_PAGES:,} pages")
