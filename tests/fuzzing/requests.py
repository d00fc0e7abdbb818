"""A sound request for every method of a server, whatever its services are.

A thing has the same field name in every message. So requests are filled by name, from a few given
values and from the replies so far, until no more methods can be made to work.
"""

import pkgutil
from contextlib import suppress
from functools import partial
from hashlib import sha256
from importlib import import_module
from itertools import count
from typing import NamedTuple

import grpc
from google.protobuf import descriptor_pool
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

import findling.v1
from findling.shared.pictures import encode_png
from findling.v1 import collections_pb2, gateway_pb2, products_pb2, stage_pb2
from tests.fuzzing.files import PACKET, SCENE

PATIENCE = 180  # Seconds, after which a call hangs. The first may have kernels to compile.
PICTURES = encode_png(PACKET), encode_png(SCENE)
ENDING = ("Cancel", "Delete", "Forget", "Remove", "Seal")  # Such methods use up what the others need.


class Method(NamedTuple):
    service: str
    name: str
    request: type
    response: type

    def __str__(self):
        return f"{self.service}/{self.name}"

    def replies(self, channel, *requests):
        """To requests that are bytes. On the wire every call is a stream, and a watch is one without end."""
        call = channel.stream_stream(f"/{self}", None, self.response.FromString)(iter(requests), PATIENCE)
        try:
            return [next(call)] if self.name.startswith("Watch") else list(call)
        finally:
            call.cancel()


def methods_of(channel):
    for module in pkgutil.iter_modules(findling.v1.__path__):
        import_module(f"findling.v1.{module.name}")
    import_module("grpc_health.v1.health_pb2")
    services = ProtoReflectionDescriptorDatabase(channel).get_services()
    return [
        Method(service, m.name, *map(GetMessageClass, (m.input_type, m.output_type)))
        for service in sorted(services)
        for m in descriptor_pool.Default().FindServiceByName(service).methods
    ]


def parts_of(message):
    """It, and the messages in it at any depth."""
    yield message
    for field, value in message.ListFields():
        if field.message_type and not field.message_type.GetOptions().map_entry:
            for part in [value] if isinstance(value, Message) else value:
                yield from parts_of(part)


def picture_slots(request):
    """For each picture file in it, a function that puts another in its place."""
    for part in parts_of(request):
        for field, value in part.ListFields():
            if field.type == field.TYPE_BYTES and (value[0] if field.is_repeated else value) in PICTURES:
                yield (
                    partial(value.__setitem__, 0) if field.is_repeated else partial(setattr, part, field.name)
                )


class Seeds:
    """`seeds[method]` is a new copy of its request."""

    def __init__(self, channel):
        self._channel, self.methods = channel, methods_of(channel)
        self._known, self._numbers, self._passed_over = _given(), count(), set()
        self._given, self.refusals = set(self._known), {}
        """For each method that has no request that works, the reason."""
        # Enrolment comes first, since bare views may be compiled too.
        waiting = sorted(self.methods, key=lambda method: method.name != "Enrol")
        waiting = [method for method in waiting if not method.name.startswith(ENDING)]
        while len(left := [method for method in waiting if not self._works(method)]) < len(waiting):
            waiting = left
        self.restock(*self.methods)

    def __getitem__(self, method):
        fields = {"request_id": f"request {next(self._numbers)}"}
        for field in method.request.DESCRIPTOR.fields:
            kind, scope = _kind(field), _scope(method)
            for key in field.name, (field.name, kind), (scope, field.name), (method.service, kind):
                if key in self._known and field not in self._passed_over:
                    fields[field.name] = self._known[key]
        names = method.request.DESCRIPTOR.fields_by_name
        return method.request(**{name: value for name, value in fields.items() if name in names})

    def restock(self, *culprits):
        """Undo what these methods may have done, and make again what they may have used up."""
        if any("CollectionService" in str(culprit) for culprit in culprits):
            self._make("CreateIndexing", "AddFiles")
            sealing = gateway_pb2.SealJobRequest(job=self._known["indexing", "job"])
            with suppress(grpc.RpcError):
                self.named("SealJob").replies(self._channel, sealing.SerializeToString())
            self._make("CreateIndexing")
        if any("CollectionService" not in str(culprit) for culprit in culprits):
            self._make("DeleteCatalog", "AddViews", "CreateSnapshot", "CreateJob")
            self.refusals.pop(self.named("DeleteCatalog"), None)

    @property
    def plain(self):
        """What a request over HTTP can use."""
        known = {name: self._known[name] for name in ("catalog", "object")}
        return known | {"job": self._known["scenes", "job"], "file": self._known["piece"]}

    def named(self, name):
        return next(method for method in self.methods if method.name == name)

    def _make(self, *names):
        for name in names:
            self._works(self.named(name))

    def _works(self, method):
        try:
            replies = method.replies(self._channel, self[method].SerializeToString())
        except grpc.RpcError as error:
            self.refusals[method] = error.details()
            for oneof in method.request.DESCRIPTOR.oneofs:  # Its last field wins. Next time, try another.
                self._passed_over ^= set(oneof.fields[1:])
            return False
        self.refusals.pop(method, None)
        for reply in replies:
            self._learn(method, reply)
        if "piece" in method.response.DESCRIPTOR.fields_by_name:
            self._known["piece"] = b"".join(reply.piece for reply in replies)
        return True

    def _learn(self, method, reply):
        for field, value in reply.ListFields():
            if field.name == "result" and isinstance(value, Message):
                self._learn(method, value)
            elif field.name == "job":
                self._known[_scope(method), "job"] = value.id
            elif field.name in ("model", "outcome"):
                self._known[method.service, _kind(field)] = value
            elif field.name not in ("model_hash", "objects", "piece") and field.name not in self._given:
                self._known[field.name, _kind(field)] = value


def _scope(method):
    """The kind of job that it makes or takes."""
    words = {"Calibration": "calibration", "Indexing": "indexing", "AddFiles": "indexing", "Search": "search"}
    return next((kind for word, kind in words.items() if word in method.name), "scenes")


def _kind(field):
    return (field.message_type.name if field.message_type else field.type), field.is_repeated


def _given():
    packet, scene = PICTURES
    view = stage_pb2.View(object="packet", name="front", picture={"file": packet})
    upload = gateway_pb2.Scene(name="scene.png", file=scene)
    file = collections_pb2.IndexedFile(path=b"/scene.png", size=len(scene), hash=sha256(scene).hexdigest())
    return {
        "catalog": "shop",
        "object": "packet",
        "replace": True,
        "collection": "album",
        "path": file.path,
        "paths": [file.path],
        ("files", ("IndexedFile", True)): [file],
        ("files", ("UploadedFile", True)): [collections_pb2.UploadedFile(file=file, contents=scene)],
        ("view", ("ViewName", False)): gateway_pb2.ViewName(object="packet", view="front"),
        "backgrounds": [scene],
        "search": gateway_pb2.Search(catalog="shop", query={"min_score": 0.01}),
        "examples": [gateway_pb2.Example(object="packet", view="front", picture=packet)],
        ("query", ("Query", False)): products_pb2.Query(min_score=0.01),
        ("scene", ("Picture", False)): products_pb2.Picture(file=scene),
        ("scene", ("Scene", False)): upload,
        ("scenes", ("Scene", True)): [upload],
        ("views", ("View", True)): [view],
        ("views", ("EnrolledView", True)): [stage_pb2.EnrolledView(view=view)],
    }
