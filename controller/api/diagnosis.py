"""The route that explains a service."""

from ..app import Controller
from ..observe.diagnosis.answer import Diagnosis
from .log_access import logs_of
from .routing import Routes

routes = Routes("diagnosis")


@routes.add("GET", "/services/{name}/why")
async def why(controller: Controller, name: str) -> Diagnosis:
    """Trace a failure or a wait to its root, as `runeya why --json` prints."""
    from ..observe.diagnosis.live_context import live_context
    from ..observe.diagnosis.why import explain

    return await explain(await live_context(controller, logs_of(controller)), name)
