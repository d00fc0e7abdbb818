"""The calls of each stage's service, read from its .proto file."""

from importlib import import_module
from typing import Any, NamedTuple

from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message_factory import GetMessageClass


class Method(NamedTuple):
    path: str
    request: Any
    """The class of its request."""
    response: Any


def service_of(stage: str) -> ServiceDescriptor:
    file = import_module(f"findling.v1.{stage}_pb2").DESCRIPTOR
    service: ServiceDescriptor = file.services_by_name[f"{stage.title()}Service"]
    return service


def methods_of(stage: str) -> dict[str, Method]:
    """By name, such as "Compile"."""
    service = service_of(stage)
    return {
        method.name: Method(
            f"/{service.full_name}/{method.name}",
            GetMessageClass(method.input_type),
            GetMessageClass(method.output_type),
        )
        for method in service.methods
    }
