"""Examples as messages, which both a gateway and its clients send."""

from findling.library.examples import Example
from findling.library.versions import Original
from findling.v1 import gateway_pb2 as pb

PIECE = 1 << 20  # Bytes of a catalog's file in one message.


def pack_original(original: Original, label: str = "", same_picture: bool = False) -> pb.Example:
    entry = original.entry
    return pb.Example(
        object=entry.object,
        view=entry.view,
        picture=b"" if same_picture else original.picture,
        mask=original.mask,
        box=entry.box,
        label=label,
        negative=entry.negative,
        sketch=entry.sketch,
        same_picture=same_picture,
    )


def unpack_example(message: pb.Example) -> Example:
    """Its pictures are bytes, which nothing takes for a path."""
    return Example(
        message.picture,
        message.object,
        message.view or None,
        mask=message.mask if message.HasField("mask") else None,
        box=tuple(message.box) or None,
        origin=message.label or None,
        negative=message.negative,
        sketch=message.sketch,
    )
