"""Which sentence model this user has chosen, for all of their checkouts, and getting one."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ....core.errors import BadRequest, RuneyaError
from ....core.extras import require_extra
from ....core.files import write_atomically
from ....core.paths import private_folder, user_state_folder
from ....core.protocol.wire import Wire

if TYPE_CHECKING:
    from .encoder import Encoder

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_VOCABULARY = "tokenizer.json"
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")  # the smallest first
_PURPOSE = "Search by meaning"
_CHOOSE_AGAIN = "Run 'runeya recall download', or 'runeya recall off'."


@dataclass(frozen=True, slots=True)
class ModelStatus(Wire):
    model: str | None = None  # its name or its folder
    problem: str | None = None  # why searches go by words alone, though a model was chosen


def model_status() -> ModelStatus:
    """Look at the files, without loading them."""
    if not (folder := _chosen()):
        return ModelStatus()
    name = str(folder).removeprefix(f"{_downloads()}/")
    try:
        _files(folder)
    except RuneyaError as error:
        return ModelStatus(name, str(error))
    return ModelStatus(name)


def chosen_encoder() -> "Encoder | None":
    """Load the chosen model. Return None if searches are to go by words alone."""
    folder = _chosen()
    return _encoder(folder) if folder and not model_status().problem else None


def use_folder(folder: Path) -> None:
    """Choose the model in `folder`, once it has embedded a text."""
    _encoder(folder := Path(os.path.abspath(os.path.expanduser(folder))))
    private_folder(user_state_folder())
    write_atomically(_choice(), json.dumps({"folder": str(folder)}).encode())


def turn_off() -> None:
    _choice().unlink(missing_ok=True)


def download(name: str, on_progress: Callable[[int, int], None] | None = None) -> None:
    """Fetch a model from Hugging Face, and choose it. By default a bar on stderr shows progress."""
    require_extra("semantic", _PURPOSE)
    from huggingface_hub import constants, errors, hf_hub_download
    from huggingface_hub.utils import validate_repo_id
    from tqdm import tqdm

    constants.HF_HUB_DISABLE_TELEMETRY = True

    class Reporting(tqdm):
        def display(self, *_: Any, **__: Any) -> Any:
            return on_progress and on_progress(int(self.n), int(self.total or 0))

    def fetch(file: str) -> bool:
        with suppress(errors.RemoteEntryNotFoundError):
            bar = Reporting if on_progress else tqdm
            return bool(hf_hub_download(name, file, local_dir=_downloads() / name, tqdm_class=bar))
        return False

    try:
        validate_repo_id(name)
        private_folder(user_state_folder())
        is_whole = fetch(_VOCABULARY) and any(map(fetch, _WEIGHTS))
    except (errors.HFValidationError, errors.RepositoryNotFoundError):
        fix = f"Name one like {DEFAULT_MODEL}. For a folder, run: runeya recall use FOLDER"
        raise BadRequest(f"Hugging Face has no model '{name}' that you may read.", fix) from None
    except Exception as error:  # those of its HTTP and storage libraries share no base class
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        fix = "Check the network and the disk, and try again."
        raise RuneyaError(f"Can't download {name}: {cause}.", fix) from None
    if not is_whole:
        raise BadRequest(f"{name} is no sentence model in ONNX form.", f"Try {DEFAULT_MODEL}.")
    use_folder(_downloads() / name)


def _choice() -> Path:
    return user_state_folder() / "sentence-model.json"


def _downloads() -> Path:
    return user_state_folder().absolute() / "models"


def _chosen() -> Path | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return Path(json.loads(_choice().read_bytes())["folder"])
    return None


def _files(folder: Path) -> tuple[Path, Path]:
    require_extra("semantic", _PURPOSE)
    weights = next(filter(os.path.isfile, (folder / name for name in _WEIGHTS)), None)
    if not (weights and os.path.isfile(folder / _VOCABULARY)):
        fix = f"It needs {_VOCABULARY}, and model.onnx or onnx/model.onnx."
        raise BadRequest(f"{folder} holds no sentence model.", fix, field="folder")
    return weights, folder / _VOCABULARY


def _encoder(folder: Path) -> "Encoder":
    files = _files(folder)
    return _load(*files, tuple(file.stat().st_mtime_ns for file in files))


@lru_cache(maxsize=1)
def _load(weights: Path, vocabulary: Path, _versions: tuple[int, ...]) -> "Encoder":
    from .encoder import Encoder

    try:
        return Encoder(weights, vocabulary)
    except Exception as error:  # both libraries raise plain exceptions
        cause = str(error).partition("\n")[0].rstrip(".")
        message = f"The sentence model {weights} can't be used: {cause}."
        raise BadRequest(message, _CHOOSE_AGAIN, field="folder") from None
