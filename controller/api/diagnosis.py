"""The route that explains a service."""

from typing import TYPE_CHECKING

from ..app import Controller
from ..observe.diagnosis.answer import Diagnosis
from .log_access import logs_of
from .routing import Routes

if TYPE_CHECKING:
    from ..observe.diagnosis.context import DiagnosisContext

routes = Routes("diagnosis")


@routes.add("GET", "/services/{name}/why")
async def why(controller: Controller, name: str) -> Diagnosis:
    """Trace a failure or a wait to its root, as `runeya why --json` prints."""
    from ..observe.diagnosis.why import explain

    return await explain(await context_of(controller), name)


async def context_of(controller: Controller) -> "DiagnosisContext":
    from ..observe.diagnosis.live_context import live_context

    return await live_context(controller.reconciler, controller.journal, logs_of(controller))
