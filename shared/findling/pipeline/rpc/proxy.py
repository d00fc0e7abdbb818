"""An implementation of any stage that hands the work to a server."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from findling.pipeline.errors import ModelMissingError
from findling.pipeline.routes import STAGES
from findling.pipeline.rpc.channel import connect
from findling.pipeline.rpc.methods import methods_of
from findling.pipeline.rpc.models import pack_enrolled, pack_model, unpack_enrolled, unpack_model
from findling.pipeline.rpc.products import pack_fields, pack_query, unpack_field, unpack_kind
from findling.pipeline.rpc.status import translated
from findling.shared.context import Context
from findling.shared.errors import FindlingError, InputError
from findling.shared.model import Model
from findling.shared.products import Features
from findling.shared.views import EnrolledView, View

DESCRIBE_TIMEOUT = 10.0  # Seconds.
WORK_TIMEOUT = 600.0
POLL = 0.05  # Seconds between looks at whether our own caller has gone.


class Proxy:
    """The stage at `address`, as it described itself when first asked.

    The server gets the token in the environment variable `token_env`, and otherwise none at all:
    FINDLING_TOKEN opens our own servers, and this one may be somebody else's.
    """

    def __init__(self, stage: str, address: str, token_env: str | None = None, ca: str | None = None) -> None:
        if token_env and not os.environ.get(token_env):
            raise InputError("token_env must name an environment variable that is set")
        self._stage, self._methods = STAGES[stage], methods_of(stage)
        self._channel = connect(address, token=os.environ[token_env] if token_env else None, ca=ca)
        self._server = f"{stage} at {address}"
        self._hashes: WeakKeyDictionary[Model, str] = WeakKeyDictionary()
        description = self._call("Describe", {}, Context(), DESCRIBE_TIMEOUT).description
        self.name: str = description.name
        self.version: str = description.version
        self.reads = tuple(map(unpack_kind, description.reads))
        self.learns_from = tuple(map(unpack_kind, description.learns_from))
        if description.enrols:
            self.enrol = self._enrol

    def compile(self, views: Sequence[EnrolledView], context: Context) -> Model:
        unwanted: dict[str, Any] = {
            name: None for name in ("features", "regions") if name not in self.learns_from
        }
        packed = [pack_enrolled(replace(view, **unwanted)) for view in views]
        response = self._call("Compile", {"views": packed, "expected_version": self.version}, context)
        model = unpack_model(response.model)
        self._hashes[model] = response.model_hash
        return model

    def _enrol(self, view: View, context: Context) -> Features:
        response = self._call("Enrol", {"views": [pack_enrolled(EnrolledView(view))]}, context)
        if len(response.views) != 1 or (features := unpack_enrolled(response.views[0]).features) is None:
            raise FindlingError(f"{self._server} gave a wrong reply: it lacks the view's features")
        return features

    def _run(self, *arguments: Any) -> Any:
        """The stage's main method: the products that it reads, its model if it learns, and the context."""
        context = arguments[-1]
        fields = pack_fields(dict(zip(self.reads, arguments, strict=False)))
        fields |= {"query": pack_query(context.query), "expected_version": self.version}
        method = self._stage.method.title()
        if self._stage.learns:
            response = self._call_with(arguments[-2], method, fields, context)
        else:
            response = self._call(method, fields, context)
        try:
            return unpack_field(response, self._stage.makes)
        except InputError as error:  # The server's fault, not that of our caller's input.
            raise FindlingError(f"{self._server} gave a wrong reply: {error}") from error

    encode = match = segment = group = verify = _run

    def _call_with(self, model: Model, method: str, fields: dict[str, Any], context: Context) -> Any:
        if known := self._hashes.get(model):
            with suppress(ModelMissingError):
                return self._call(method, fields | {"model_hash": known}, context)
        response = self._call(method, fields | {"model": pack_model(model, self.version)}, context)
        self._hashes[model] = response.model_hash
        return response

    def _call(
        self, name: str, fields: dict[str, Any], context: Context, timeout: float = WORK_TIMEOUT
    ) -> Any:
        method = self._methods[name]
        stub = self._channel.unary_unary(
            method.path, method.request.SerializeToString, method.response.FromString
        )
        done = threading.Event()
        with translated(self._server):
            call = stub.future(method.request(**fields), timeout=timeout)
            call.add_done_callback(lambda _: done.set())
            try:
                while not done.wait(POLL):
                    context.checkpoint()
                return call.result()
            finally:
                call.cancel()
