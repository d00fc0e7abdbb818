"""What goes wrong with text files that people write, in words."""

from findling.shared.errors import InputError

BACKSLASHES = "write a path with / or with \\\\ between its folders"


def not_utf8(error: UnicodeDecodeError) -> str:
    line = error.object.count(b"\n", 0, error.start) + 1
    return f"line {line}: not UTF-8 text; save it as UTF-8"


def checked_path(path: str) -> str:
    r"""Refuse the likes of "photos\new", whose backslash was taken for the start of an escape."""
    if any(letter in "\b\f\n\r\t" for letter in path):
        raise InputError(f"{path!r} holds a lone backslash; {BACKSLASHES}")
    return path
