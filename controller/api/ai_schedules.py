"""Routes for the heartbeat, and for scenarios that run on a schedule."""

import asyncio

from aiohttp import web

from ...core.protocol.ai_schedule import Beat, ScenarioScheduleRequest, ScheduleRequest, Schedules
from ...core.protocol.conversation import RunRequest
from ..app import Controller
from ..state.edits.ai_schedules import schedule_scenario, set_heartbeat, unschedule_scenario
from .editing import Saved, save
from .routing import Routes

routes = Routes("schedules")


@routes.add("GET", "/ai/schedules")
async def list_ai_schedules(controller: Controller) -> Schedules:
    """The heartbeat's schedule and latest outcome, and the scenarios' schedules."""
    from ..ai.schedule_listing import list_schedules

    return await asyncio.to_thread(list_schedules, controller.state.store)


@routes.add("PUT", "/scenarios/{name}/schedule")
async def set_scenario_schedule(
    controller: Controller, request: web.Request, name: str, body: ScenarioScheduleRequest
) -> Saved:
    """Run it on a cron schedule, in place of the one that it had."""
    return await save(controller, request, lambda store: schedule_scenario(store, name, body))


@routes.add("DELETE", "/scenarios/{name}/schedule")
async def remove_scenario_schedule(
    controller: Controller, request: web.Request, name: str
) -> Saved:
    """Stop running it on a schedule."""
    return await save(controller, request, lambda store: unschedule_scenario(store, name))


@routes.add("PUT", "/heartbeat")
async def turn_heartbeat_on(
    controller: Controller, request: web.Request, body: ScheduleRequest
) -> Saved:
    """Run the heartbeat on a cron schedule."""
    return await save(controller, request, lambda store: set_heartbeat(store, body))


@routes.add("DELETE", "/heartbeat")
async def turn_heartbeat_off(controller: Controller, request: web.Request) -> Saved:
    """Turn the heartbeat off."""
    return await save(controller, request, lambda store: set_heartbeat(store, None))


@routes.add("POST", "/heartbeat/runs")
async def run_heartbeat(controller: Controller, body: RunRequest) -> Beat:
    """Run one now, always read-only. It answers when that is done; hang up to cancel it."""
    from ..ai.heartbeat import Heartbeat

    heartbeat = Heartbeat(controller.conversations, controller.state, controller.notifier)
    return await heartbeat.beat(body)
