"""The `check` command."""

from typing import Annotated

from typer import Argument

from findling.cli.backend import announce_compiling, route_of
from findling.cli.options import Pipeline, Preset, StageName
from findling.cli.terminal import Status, counted, emit


def check(
    stage: Annotated[StageName, Argument(metavar="STAGE")],
    choice: Annotated[
        str, Argument(metavar="NAME|ADDRESS", help="An installed implementation, or a server's HOST:PORT.")
    ],
    preset: Preset = None,
    pipeline: Pipeline = None,
) -> Status:
    """Test an implementation against its stage's contract.

    The pipeline gives the stages that feed it and, if it names this implementation, its settings or
    its server's token_env and ca.
    """
    from findling.pipeline import conformance
    from findling.pipeline.routes import named_step

    announce_compiling()
    route, bare = route_of(pipeline, preset), named_step(stage, choice)
    configured = (
        step
        for step in route
        if step.stage == stage and choice in (step.implementation, step.settings.get("address"))
    )
    broken = 0
    for rule, problem in conformance.check(next(configured, bare), route):
        emit(*[f"ok      {rule}"] if problem is None else [f"BROKEN  {rule}", f"        {problem}"])
        broken += problem is not None
    verdict = f"breaks {counted(broken, 'promise')}" if broken else "keeps its contract"
    emit("", f"{stage} {choice} {verdict}.")
    return Status.FAILED if broken else Status.DONE
