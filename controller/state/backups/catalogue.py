"""The archives in every place, and finding the one that a user names."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ....core.errors import BadRequest, NotFound, RuneyaError
from ....core.protocol.wire import Wire
from ..config.identity import timestamp
from ..models.backup import S3_SCHEME, split_s3_url
from ..store.state_store import StateStore
from .configuration import read_configuration, validated
from .names import ArchiveName, own_tags
from .places import Place, destinations, own_folder
from .reading import Archive
from .s3 import Bucket


@dataclass(frozen=True, slots=True)
class Listed(Wire):
    name: str
    created_at: str
    reason: str
    size: int
    own: bool  # whether this checkout made it
    locations: list[str]  # paths and s3:// URLs, the nearest first


@dataclass(slots=True)
class Catalogue:
    backups: list[Listed] = field(default_factory=list)  # the newest first
    failures: list[RuneyaError] = field(default_factory=list)  # places that are missing from it


def list_backups(store: StateStore) -> Catalogue:
    catalogue, tags = Catalogue(), own_tags(store)
    places: list[Place] = [own_folder(store)] if own_folder(store).path.exists() else []
    try:
        places += destinations(store, read_configuration(store))
    except RuneyaError as error:
        catalogue.failures.append(error)
    found: dict[ArchiveName, Listed] = {}
    for place in places:
        try:
            for name, size in place.archives().items():
                own = name.checkout in tags
                first = Listed(str(name), timestamp(name.made), name.reason, size, own, [])
                found.setdefault(name, first).locations.append(place.location_of(name))
        except RuneyaError as error:
            catalogue.failures.append(error)
    catalogue.backups = [found[name] for name in sorted(found, reverse=True)]
    return catalogue


@contextmanager
def opened(store: StateStore, wanted: str) -> Iterator[Archive]:
    """The verified archive at a path or an s3:// URL, or of a listed name."""
    location = _locate(store, wanted)
    with ExitStack() as stack:
        if location.startswith(S3_SCHEME):
            file = stack.enter_context(tempfile.TemporaryFile())
            _bucket_of(store, location).download(location.rpartition("/")[2], file)
        else:
            file = stack.enter_context(open(location, "rb"))
        yield Archive(file, location)


def _locate(store: StateStore, wanted: str) -> str:
    if wanted.startswith(S3_SCHEME) or os.path.isfile(wanted):
        return wanted
    if os.path.exists(wanted):
        raise BadRequest(f"{wanted} is not a file.", "Name one from: runeya backup list")
    if ArchiveName.parse(wanted):
        if (path := Path(own_folder(store).path, wanted)).is_file():
            return str(path)
        catalogue = list_backups(store)
        if listed := next((each for each in catalogue.backups if each.name == wanted), None):
            return listed.locations[0]
        if catalogue.failures:
            raise catalogue.failures[0]
    raise NotFound(f"There is no backup {wanted}.", "See them with: runeya backup list")


def _bucket_of(store: StateStore, url: str) -> Bucket:
    """With the configured endpoint and credentials, if there are any."""
    bucket, key = split_s3_url(url)
    prefix, _, name = key.rpartition("/")
    if not (bucket and name):
        raise BadRequest(f"{url} names no file.", "Write it as s3://BUCKET/PREFIX/NAME.tar.gz")
    configured = read_configuration(store).s3
    entry = configured.model_dump(by_alias=True) if configured else {}
    place = validated({"s3": {**entry, "bucket": bucket, "prefix": prefix}}).s3
    assert place
    return Bucket(place, store.keyring())
