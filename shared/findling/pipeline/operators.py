"""A step with its implementation loaded, behind one face for all stages."""

import hashlib
import inspect
import json
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from findling.pipeline.blas import serial_blas
from findling.pipeline.errors import ContractError
from findling.pipeline.routes import CALIBRATION, NONE, REMOTE, STAGES, Step, stage_named
from findling.pipeline.sheets import on_sheet
from findling.pipeline.unverified import Unverified
from findling.shared.context import Context
from findling.shared.errors import FindlingError, InputError, NotFoundError
from findling.shared.model import Model
from findling.shared.notes import STEPS, StepRun
from findling.shared.stages import Implementation, Learner, Product, idle_model, is_idle
from findling.shared.views import EnrolledView

if TYPE_CHECKING:
    from findling.pipeline.rpc.proxy import Proxy

_installed = cache(entry_points)  # Of every group at once, since each look reads a file of every package.
_WITHHELD = "findling.withheld"  # In a verifier's model: the keys of the sketches that it was not given.


def fingerprint(*parts: object) -> str:
    """A key for derived data, from all that it depends on."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True, eq=False)
class Operator:
    step: Step
    implementation: Implementation

    def __post_init__(self) -> None:
        if problem := _breach(self.step.stage, self.implementation):
            raise ContractError(f"{self.step.stage} {self.step.implementation!r} {problem}")

    @classmethod
    def load(cls, step: Step) -> "Operator":
        build = _constructor(step)
        try:
            _check_settings(build, step.settings)
            implementation = build(**step.settings)
        except (TypeError, ValueError) as error:
            raise InputError(f"wrong settings for {step.stage} {step.implementation!r}: {error}") from error
        return cls(step, implementation)

    @property
    def remote(self) -> bool:
        return self.step.implementation == REMOTE

    @property
    def name(self) -> str:
        """The implementation's name, which for a remote one is its server's word."""
        return cast("Proxy", self.implementation).name if self.remote else self.step.implementation

    @property
    def settings(self) -> dict[str, Any]:
        """Those that results depend on. A server's are part of its version, wherever it runs."""
        return {} if self.remote else dict(self.step.settings)

    @property
    def key(self) -> str:
        """Differs between operators whose results may differ."""
        return fingerprint(self.step.stage, self.name, self.implementation.version, self.settings)

    @property
    def reads(self) -> tuple[Product, ...]:
        return () if self.step.stage == CALIBRATION else self.implementation.reads

    @property
    def makes(self) -> Product:
        return STAGES[self.step.stage].makes

    @property
    def learns(self) -> bool:
        return STAGES[self.step.stage].learns

    @property
    def learns_from(self) -> tuple[Product, ...]:
        return cast(Learner, self.implementation).learns_from if self.learns else ()

    @property
    def takes_sketches(self) -> bool:
        """A server is sent them all, and decides for itself."""
        return self.remote or getattr(self.implementation, "takes_sketches", False)

    @serial_blas()
    def compile(self, views: Sequence[EnrolledView], context: Context) -> Model:
        in_order = sorted(views, key=lambda enrolled: enrolled.view.key)
        usable = [one for one in in_order if self.takes_sketches or not one.view.sketch]
        if not usable:
            return idle_model()
        model = cast(Learner, self.implementation).compile(usable, context)
        if self.makes == "detections" and len(usable) < len(views):
            withheld = np.array([one.view.key for one in in_order if one.view.sketch])
            return Model({**model.arrays, _WITHHELD: withheld})
        return model

    @serial_blas()
    def run(self, products: Mapping[Product, Any], model: Model | None, context: Context) -> Any:
        """What this step `makes`, from the products that it `reads`."""
        context.checkpoint()
        if is_idle(model):
            return ()
        inputs, work = {name: products[name] for name in self.reads}, partial(self._work, model)
        if model and _WITHHELD in model.arrays and "hypotheses" in inputs:
            withheld = set(model.arrays[_WITHHELD].ravel().tolist())
            inputs["hypotheses"] = tuple(one for one in inputs["hypotheses"] if one.view not in withheld)
        started = time.perf_counter()
        # A server lays out its own sheet.
        made = work(inputs, context) if self.remote else on_sheet(work, self.makes, inputs, context)
        ms = 1000 * (time.perf_counter() - started)
        context.answer(STEPS, lambda: [StepRun(self.step.stage, self.name, ms, made)])
        if self.makes == "hypotheses":  # Signed here, so that no plug-in can forget to.
            engine: Any = self.step.stage
            return tuple(one if one.engine == engine else replace(one, engine=engine) for one in made)
        return context.query.select(made) if self.makes == "detections" else made

    def _work(self, model: Model | None, inputs: Mapping[Product, Any], context: Context) -> Any:
        method = getattr(self.implementation, STAGES[self.step.stage].method)
        ordered = [inputs[name] for name in self.reads]
        return method(*ordered, model, context) if self.learns else method(*ordered, context)


def _constructor(step: Step) -> Callable[..., Implementation]:
    if step.stage != CALIBRATION:
        stage_named(step.stage)
    if step.implementation == REMOTE:
        from findling.pipeline.rpc.proxy import Proxy  # Only now, since gRPC is slow to import.

        return partial(Proxy, step.stage)
    if (step.stage, step.implementation) == ("verification", NONE):
        return Unverified
    offered = _installed().select(group=f"findling.{step.stage}")
    if step.implementation not in offered.names:
        names = ", ".join(sorted(offered.names)) or "none"
        raise NotFoundError(f"{step.stage} has no implementation {step.implementation!r}; installed: {names}")
    try:
        return cast(Callable[..., Implementation], offered[step.implementation].load())
    except (ImportError, AttributeError) as error:
        raise FindlingError(f"{step.stage} {step.implementation!r} cannot be loaded: {error}") from error


def _check_settings(build: Callable[..., Implementation], settings: Mapping[str, Any]) -> None:
    """Catch misspelt names and quoted numbers now, and not in the middle of a scene."""
    parameters = inspect.signature(build).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    for name, value in settings.items():
        if name not in parameters:
            if not takes_any:
                raise InputError(f"there is no setting {name!r}; it has {', '.join(parameters) or 'none'}")
        elif isinstance(default := parameters[name].default, int | float) and not isinstance(
            value, int | float
        ):
            raise InputError(f"{name} must be a value such as {json.dumps(default)}, not {value!r}")


def _breach(name: str, implementation: Any) -> str | None:
    """How an implementation departs from its stage's Protocol, if it does."""
    if missing := [member for member in _members(name) if not hasattr(implementation, member)]:
        return f"lacks {', '.join(missing)}"
    if not isinstance(implementation.version, str) or not implementation.version:
        return f"must give its version as a string, not {implementation.version!r}"
    if name == CALIBRATION:
        return None
    stage = STAGES[name]
    if tuple(implementation.reads) not in stage.reads:
        return f"must read {' or '.join(map(str, stage.reads))}, not {implementation.reads!r}"
    if stage.learns and not set(implementation.learns_from) <= {"features", "regions"}:
        return f"can learn only from features and regions, not {implementation.learns_from!r}"
    return None


def _members(name: str) -> list[str]:
    if name == CALIBRATION:
        return ["version", "start", "run", "advance", "tuning", "findings"]
    stage = STAGES[name]
    return ["version", "reads", stage.method, *(["learns_from", "compile"] if stage.learns else [])]
