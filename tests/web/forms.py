"""Requests as `curl -F` makes them."""

import json
from pathlib import Path

from findling.shared.pictures import encode_png
from tests.library import toys


def post(client, path, status=200, headers=None, **fields):
    """A list repeats its field. A `Path`, or a pair of a name and bytes, is a file."""
    repeated = [
        (name, one) for name, given in fields.items() for one in (given if type(given) is list else [given])
    ]
    response = client.post(
        f"/v1/{path}", files=[(name, _part(one)) for name, one in repeated], headers=headers
    )
    assert response.status_code == status, response.text
    return response


def lines(text):
    """With no times."""
    return [json.loads(line) | {"elapsed_ms": 0} for line in text.splitlines()]


def tile(seed):
    return f"tile{seed}.png", encode_png(toys.tile(seed))


def shelf(*seeds):
    return "shelf.png", encode_png(toys.shelf(*seeds))


def _part(value):
    if isinstance(value, Path):
        return value.name, value.read_bytes()
    return value if isinstance(value, tuple) else (None, str(value))
