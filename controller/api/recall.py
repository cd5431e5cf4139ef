"""Routes for the sentence model and the cache."""

import asyncio
import threading
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import RuneyaError
from ...core.extras import require_extra
from ...core.protocol.wire import Wire
from ..ai.cache import cache_size, clear_cache
from ..ai.recall import model
from ..app import Controller
from .routing import Routes

routes = Routes("recall")


@dataclass
class Download(Wire):
    running: bool = False
    received: int = 0
    total: int = 0
    error: str | None = None


@dataclass(frozen=True)
class Recall(Wire):
    status: model.ModelStatus
    download: Download
    cache_bytes: int


@dataclass(frozen=True)
class ModelFolder(Wire):
    folder: str | None = None


_download = Download()


@routes.add("GET", "/recall", internal=True)
async def show_recall(controller: Controller) -> Recall:
    """The model in use, how its download goes, and the size of the cache."""
    size = await asyncio.to_thread(cache_size, controller.state.store)
    return Recall(model.model_status(), _download, size)


@routes.add("PUT", "/recall/model", internal=True)
async def choose_model(controller: Controller, body: ModelFolder) -> Recall:
    """Use the model in a folder or, with none, search by words alone."""
    if folder := (body.folder or "").strip():
        chosen = controller.state.store.data.root / folder if folder[0] != "~" else Path(folder)
        await asyncio.to_thread(model.use_folder, chosen)
    else:
        model.turn_off()
    _download.error = None
    return await show_recall(controller)


@routes.add("POST", "/recall/download", internal=True)
async def download_model(controller: Controller) -> Recall:
    """Begin to download the default model, which is then used."""
    require_extra("semantic", "Search by meaning")
    if not _download.running:
        _download.running, _download.received, _download.error = True, 0, None
        threading.Thread(target=_fetch, daemon=True).start()  # so that `down` need not wait for it
    return await show_recall(controller)


@routes.add("DELETE", "/recall/cache", internal=True)
async def empty_cache(controller: Controller) -> Recall:
    """Remove the cached embeddings and generated titles."""
    await asyncio.to_thread(clear_cache, controller.state.store)
    return await show_recall(controller)


def _fetch() -> None:
    def note(received: int, total: int) -> None:
        _download.received, _download.total = received, total

    try:
        model.download(model.DEFAULT_MODEL, note)
    except (RuneyaError, OSError) as error:
        _download.error = str(error)
    finally:
        _download.running = False
