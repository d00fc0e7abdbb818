"""Any operator as its stage's gRPC service."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import grpc

from findling.pipeline.enrolment import enrol
from findling.pipeline.errors import ConflictError, ModelMissingError
from findling.pipeline.model_cache import ModelCache
from findling.pipeline.operators import Operator
from findling.pipeline.rpc.methods import Method, methods_of, service_of
from findling.pipeline.rpc.models import model_hash, pack_enrolled, pack_model, unpack_model, unpack_views
from findling.pipeline.rpc.products import pack_fields, pack_kind, unpack_field, unpack_query
from findling.pipeline.rpc.server import Service, context_of
from findling.pipeline.telemetry import measured
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.model import Model
from findling.shared.query import Query
from findling.shared.stages import Enroller
from findling.shared.views import EnrolledView
from findling.v1 import stage_pb2

Fields: TypeAlias = dict[str, Any]
"""Those of a response."""
Answer: TypeAlias = Callable[[Any, grpc.ServicerContext], Fields]


def stage_service(operator: Operator, models: ModelCache) -> Service:
    """The service of the operator's stage. Services may share one cache of models."""
    adapter, name = _Adapter(operator, models), service_of(operator.step.stage).full_name
    common: dict[str, Answer] = {
        "Describe": adapter.describe,
        "Compile": adapter.compile,
        "Enrol": adapter.enrol,
    }
    handlers = {
        call: grpc.unary_unary_rpc_method_handler(
            partial(_respond, method, common.get(call, adapter.run)),
            method.request.FromString,
            method.response.SerializeToString,
        )
        for call, method in methods_of(operator.step.stage).items()
    }
    generic = grpc.method_handlers_generic_handler(name, handlers)
    return Service(name, lambda server: server.add_generic_rpc_handlers([generic]))


def _respond(method: Method, answer: Answer, request: Any, call: grpc.ServicerContext) -> Any:
    return method.response(**answer(request, call))


class _Adapter:
    def __init__(self, operator: Operator, models: ModelCache) -> None:
        self._operator = operator
        self._models = models
        self._version = f"{operator.implementation.version}+{operator.key[:12]}"

    def describe(self, request: Any, call: grpc.ServicerContext) -> Fields:
        description = stage_pb2.Description(
            name=self._operator.name,
            version=self._version,
            reads=map(pack_kind, self._operator.reads),
            learns_from=map(pack_kind, self._operator.learns_from),
            enrols=isinstance(self._operator.implementation, Enroller),
        )
        return {"description": description}

    def run(self, request: Any, call: grpc.ServicerContext) -> Fields:
        operator = self._operator
        with measured(operator, "grpc"):
            self._check_version(request)
            model, fields = self._model(request) if operator.learns else (None, {})
            inputs = {name: unpack_field(request, name) for name in operator.reads}
            product = operator.run(inputs, model, context_of(call, unpack_query(request.query)))
            return fields | pack_fields({operator.makes: product})

    def enrol(self, request: Any, call: grpc.ServicerContext) -> Fields:
        context = context_of(call, Query())
        return {
            "views": [pack_enrolled(self._enrolled(view, context)) for view in unpack_views(request.views)]
        }

    def compile(self, request: Any, call: grpc.ServicerContext) -> Fields:
        self._check_version(request)
        views = unpack_views(request.views)
        for product in self._operator.learns_from:
            if any(getattr(view, product) is None for view in views):
                stage = "EncodingService" if product == "features" else "SegmentationService"
                raise InputError(f"each view needs its {product}: pass the views through {stage}.Enrol")
        message = pack_model(self._operator.compile(views, context_of(call, Query())), self._version)
        return {"model": message, **self._keep(message)[1]}

    def _enrolled(self, given: EnrolledView, context: Context) -> EnrolledView:
        if self._operator.makes == "features":
            return replace(given, features=enrol(given.view, self._operator, None, context).features)
        return replace(given, regions=enrol(given.view, None, self._operator, context).regions)

    def _check_version(self, request: Any) -> None:
        if request.expected_version not in ("", self._version):
            raise ConflictError(
                f"the server now runs version {self._version}, not {request.expected_version}"
            )

    def _model(self, request: Any) -> tuple[Model, Fields]:
        if request.HasField("model"):
            return self._keep(request.model)
        if not request.model_hash:
            raise InputError("the request needs a model or a model_hash: Compile gives both")
        if model := self._models.get(f"{self._version}/{request.model_hash}"):
            return model, {"model_hash": request.model_hash}
        raise ModelMissingError("the server does not hold that model: repeat the call with the model itself")

    def _keep(self, message: stage_pb2.Model) -> tuple[Model, Fields]:
        # Kernels trust their own model, so another stage's must never reach them.
        if message.version != self._version:
            raise InputError(
                f"the model is for version {message.version!r}, not {self._version!r}: Compile it here"
            )
        model = unpack_model(message)
        name = model_hash(model)
        return self._models.put(f"{self._version}/{name}", model), {"model_hash": name}
