"""Routes for what the AI remembers, and for its persona and heartbeat prompts."""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...core.errors import unknown_name
from ...core.protocol.wire import Wire
from ..app import Controller
from ..state.models.memory import Fact, Prompt, PromptName, Remembered
from .routing import Routes

if TYPE_CHECKING:
    from ..ai.memory.facts import Facts

routes = Routes("memory")


@dataclass(frozen=True)
class FactSearch(Wire):
    query: str = ""


@dataclass(frozen=True)
class NewFact(Wire):
    content: str
    source: str = "user"
    confidence: float = 1.0


@dataclass(frozen=True)
class FactChanges(Wire):
    content: str | None = None
    source: str | None = None
    confidence: float | None = None


@dataclass(frozen=True)
class Cleared(Wire):
    forgotten: int | None  # null if they could not be read


@dataclass(frozen=True)
class PromptText(Wire):
    text: str
    revision: str | None = None


@routes.add("GET", "/memory/facts")
async def list_facts(controller: Controller, query: FactSearch) -> list[Fact]:
    """The newest first or, with a query, those that match, the best first."""
    facts = _facts(controller)
    if query.query.strip():
        return await asyncio.to_thread(facts.search, query.query)
    return await asyncio.to_thread(facts.all)


@routes.add("POST", "/memory/facts")
async def add_fact(controller: Controller, body: NewFact) -> Remembered:
    """Remember a fact, with secrets masked. It merges into one that says the same."""
    remember = _facts(controller).remember
    return await asyncio.to_thread(remember, body.content, body.source, body.confidence)


@routes.add("DELETE", "/memory/facts")
async def clear_facts(controller: Controller) -> Cleared:
    """Forget everything."""
    return Cleared(await asyncio.to_thread(_facts(controller).clear))


@routes.add("PATCH", "/memory/facts/{fact}")
async def change_fact(controller: Controller, fact: str, body: FactChanges) -> Fact:
    """Change the fields that are given."""
    change = _facts(controller).change
    return await asyncio.to_thread(change, fact, body.content, body.source, body.confidence)


@routes.add("DELETE", "/memory/facts/{fact}")
async def forget_fact(controller: Controller, fact: str) -> Fact:
    """Forget a fact, and return it."""
    return (await asyncio.to_thread(_facts(controller).forget, [fact]))[0]


@routes.add("GET", "/memory/prompts/{name}")
async def get_prompt(controller: Controller, name: str) -> Prompt:
    """The `persona` or `heartbeat` prompt, with its default."""
    from ..ai.memory.persona import read_prompt

    return await asyncio.to_thread(read_prompt, controller.state.store, _prompt_name(name))


@routes.add("PUT", "/memory/prompts/{name}")
async def put_prompt(controller: Controller, name: str, body: PromptText) -> Prompt:
    """Replace a prompt. With a revision, it is a conflict if the file has changed since."""
    from ..ai.memory.persona import save_prompt

    store = controller.state.store
    return await asyncio.to_thread(save_prompt, store, _prompt_name(name), body.text, body.revision)


def _facts(controller: Controller) -> "Facts":
    from ..ai.memory.facts import Facts

    return Facts(controller.state.store)


def _prompt_name(name: str) -> PromptName:
    try:
        return PromptName(name)
    except ValueError:
        raise unknown_name("prompt", name, PromptName, "Use persona or heartbeat.") from None
