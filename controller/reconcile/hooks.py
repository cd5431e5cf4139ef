"""The one way to take part in reconciling: subclass `Hook`, and add it to `Reconciler.hooks`."""

from ...core.protocol.status import ServiceRow
from ...core.protocol.unit import Unit
from ..state.events import Event


class Hook:
    async def before_start(self) -> list[str]:
        """Run before a start reads the plan, which this may change. Return warnings."""
        return []

    async def before_shortcut(self, unit: Unit) -> None:
        """Run before a one-off command of this unit."""

    def gate(self, unit: Unit) -> str | None:
        """Hold a start back by saying what it waits for. Call `Reconciler.recheck` to end that."""
        return None

    def ready_gate(self, unit: Unit) -> str | None:
        """Hold back a wait for a unit that its agent calls ready, in the same way."""
        return None

    def annotate(self, row: ServiceRow) -> ServiceRow:
        """Change a status row before it is shown."""
        return row

    def on_event(self, event: Event) -> None:
        """Note an event. Add none from here: it would reach the other hooks out of order."""
