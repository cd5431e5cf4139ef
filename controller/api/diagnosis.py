"""The route that explains a service."""

from ..controller import Controller
from ..diagnosis.answer import Diagnosis
from .log_access import logs_of
from .routing import Routes

routes = Routes("diagnosis")


@routes.add("GET", "/services/{name}/why")
async def why(controller: Controller, name: str) -> Diagnosis:
    """Trace a failure or a wait to its root, as `runeya why --json` prints."""
    from ..diagnosis.live_scene import live_scene
    from ..diagnosis.why import explain

    return await explain(await live_scene(controller, logs_of(controller)), name)
