"""Groups of options that several commands share, each declared once as a dataclass."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any, TypeVar

Outcome = TypeVar("Outcome")


def with_groups(command: Callable[..., Outcome]) -> Callable[..., Outcome]:
    """Show typer the fields of each dataclass that `command` takes, and hand `command` the dataclass."""
    groups: dict[str, Any] = {}
    shown: list[Parameter] = []
    for name, parameter in signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            shown += signature(groups[name]).parameters.values()
        else:
            shown.append(parameter)

    @wraps(command)
    def run(**arguments: object) -> Outcome:
        for name, group in groups.items():
            arguments[name] = group(**{field.name: arguments.pop(field.name) for field in fields(group)})
        return command(**arguments)

    vars(run)["__signature__"] = Signature([each.replace(kind=Parameter.KEYWORD_ONLY) for each in shown])
    run.__annotations__ = {each.name: each.annotation for each in shown}
    return run
