"""A step with its implementation loaded, behind one face for all stages."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from typing import Any, cast

from findling.pipeline.routes import STAGES, Step
from findling.shared.context import Context
from findling.shared.errors import InputError, NotFoundError
from findling.shared.model import Model
from findling.shared.stages import Implementation, Learner, Product
from findling.shared.views import EnrolledView


def fingerprint(*parts: object) -> str:
    """A key for derived data, from all that it depends on."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True, eq=False)
class Operator:
    step: Step
    implementation: Implementation

    @classmethod
    def load(cls, step: Step) -> "Operator":
        offered = _installed().select(group=f"findling.{step.stage}")
        if step.implementation not in offered.names:
            names = ", ".join(sorted(offered.names)) or "none"
            raise NotFoundError(
                f"{step.stage} has no implementation {step.implementation!r}; installed: {names}"
            )
        build = offered[step.implementation].load()
        try:
            return cls(step, build(**step.settings))
        except (TypeError, ValueError) as error:
            raise InputError(f"wrong settings for {step.stage} {step.implementation!r}: {error}") from error

    @property
    def key(self) -> str:
        """Differs between operators whose results may differ."""
        step = self.step
        return fingerprint(step.stage, step.implementation, self.implementation.version, dict(step.settings))

    @property
    def reads(self) -> tuple[Product, ...]:
        return self.implementation.reads

    @property
    def makes(self) -> Product:
        return STAGES[self.step.stage].makes

    @property
    def learns(self) -> bool:
        return STAGES[self.step.stage].learns

    @property
    def learns_from(self) -> tuple[Product, ...]:
        return cast(Learner, self.implementation).learns_from if self.learns else ()

    def compile(self, views: Sequence[EnrolledView], context: Context) -> Model:
        in_order = sorted(views, key=lambda enrolled: enrolled.view.key)
        return cast(Learner, self.implementation).compile(in_order, context)

    def run(self, products: Mapping[Product, Any], model: Model | None, context: Context) -> Any:
        """What this step `makes`, from the products that it `reads`."""
        context.checkpoint()
        method = getattr(self.implementation, STAGES[self.step.stage].method)
        inputs = [products[name] for name in self.reads]
        return method(*inputs, model, context) if self.learns else method(*inputs, context)


@cache
def _installed() -> EntryPoints:
    return entry_points()
