"""A bucket that archives are copied to. Only this module knows boto3."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from ....core.errors import InvalidState, NotFound, RuneyaError, Unauthorized, Unreachable
from ....core.extras import require_extra
from ..models.backup import S3, S3_SCHEME
from ..models.ciphertext import is_ciphertext
from ..secrets.keyring import Keyring
from ..store.layout import LOCAL
from .manifest import CHUNK_BYTES, MOST_BYTES
from .names import ArchiveName

_SET_CREDENTIALS = "Store the right ones with: runeya backup set --credentials"
_REFUSALS = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken")


class Bucket:
    def __init__(self, place: S3, keyring: Keyring) -> None:
        self.label = place.url
        self._place = place
        self._keyring = keyring
        self._prefix = f"{place.prefix}/" if place.prefix else ""

    def location_of(self, name: ArchiveName) -> str:
        return f"{S3_SCHEME}{self._place.bucket}/{self._prefix}{name}"

    def archives(self) -> dict[ArchiveName, int]:
        with self._explaining("list"):
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._place.bucket, Prefix=self._prefix, Delimiter="/"
            )
            objects = [each for page in pages for each in page.get("Contents", ())]
        named = ((ArchiveName.parse(o["Key"].removeprefix(self._prefix)), o) for o in objects)
        return {name: each["Size"] for name, each in named if name}

    def put(self, archive: Path) -> None:
        with self._explaining("write to"), archive.open("rb") as file:
            self._require_bucket()
            self._client.upload_fileobj(file, self._place.bucket, self._prefix + archive.name)

    def remove(self, name: ArchiveName) -> None:
        with self._explaining("remove from"):
            self._client.delete_object(Bucket=self._place.bucket, Key=f"{self._prefix}{name}")

    def download(self, name: str, file: IO[bytes]) -> None:
        with self._explaining("read from"):
            answer = self._client.get_object(Bucket=self._place.bucket, Key=self._prefix + name)
            with answer["Body"]:
                if answer["ContentLength"] > 2 * MOST_BYTES:
                    raise RuneyaError(f"{self.label}/{name} is too large to be a runeya backup.")
                while chunk := answer["Body"].read(CHUNK_BYTES):
                    file.write(chunk)

    def _require_bucket(self) -> None:
        """Some servers answer an upload to a missing one with "denied", or by creating it."""
        from botocore.exceptions import ClientError

        try:
            self._client.list_objects_v2(Bucket=self._place.bucket, Prefix=self._prefix, MaxKeys=1)
        except ClientError as error:  # any other may only mean that listing is not allowed
            if error.response.get("Error", {}).get("Code") == "NoSuchBucket":
                raise

    @cached_property
    def _client(self) -> Any:
        from boto3.session import Session
        from botocore.config import Config

        session = Session(*self._credentials(), region_name=self._place.region)
        config = Config(
            connect_timeout=5,
            read_timeout=30,
            retries={"mode": "standard", "total_max_attempts": 2},
            # Not every S3-compatible server takes the trailing checksums that are boto3's default.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        return session.client("s3", endpoint_url=self._place.endpoint, config=config)

    def _credentials(self) -> tuple[str | None, str | None]:
        """With none stored, boto3 looks in its usual places."""
        if not self._place.credentials:
            return None, None
        return (
            self._opened("accessKeyId", self._place.access_key_id),
            self._opened("secretAccessKey", self._place.secret_access_key),
        )

    def _opened(self, key: str, stored: str) -> str:
        if text := self._keyring.open(stored):
            return text
        why = "is plain text, not a ciphertext" if stored else "is missing"
        if is_ciphertext(stored):
            why = f"can't be decrypted: {self._keyring.why_closed()}"
        raise InvalidState(f"{LOCAL}, backup: s3.{key} {why}.", _SET_CREDENTIALS)

    @contextmanager
    def _explaining(self, verb: str) -> Iterator[None]:
        """A server's own words are not repeated, as some quote the credentials."""
        require_extra("s3", "Keeping backups in S3")
        from botocore import exceptions

        lead = f"Can't {verb} {self.label}"
        try:
            yield
        except exceptions.ClientError as error:
            raise _refusal(lead, str(error.response.get("Error", {}).get("Code"))) from None
        except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError):
            raise Unauthorized(
                f"{lead}: there are no credentials.",
                "Run 'runeya backup set --credentials', or set AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE.",
            ) from None
        except exceptions.SSLError:
            raise Unreachable(
                f"{lead}: TLS with {self._server} failed.",
                "If it has a certificate of its own, name the authority's file in AWS_CA_BUNDLE.",
            ) from None
        except (exceptions.ConnectionError, exceptions.HTTPClientError):
            raise Unreachable(
                f"{lead}: {self._server} does not answer.",
                "Check the network, and the endpoint in: runeya backup show",
            ) from None
        except RuneyaError:
            raise
        except OSError as error:
            raise RuneyaError(f"{lead}: {error.strerror or error}.") from None
        except Exception as error:  # boto3's parsers and credential sources raise all kinds
            told = error if isinstance(error, exceptions.BotoCoreError) else type(error).__name__
            raise RuneyaError(
                f"{lead}: {str(told).rstrip('.')}.",
                "Check your AWS configuration, and the endpoint in: runeya backup show",
            ) from None

    @property
    def _server(self) -> str:
        return self._place.endpoint or "the server"


def _refusal(lead: str, code: str) -> RuneyaError:
    if code in _REFUSALS:
        return Unauthorized(f"{lead}: the credentials are wrong ({code}).", _SET_CREDENTIALS)
    if code in ("AccessDenied", "403"):
        return Unauthorized(
            f"{lead}: access is denied.",
            "Check that the credentials are right, and may list, read, write and delete there.",
        )
    if code == "NoSuchBucket":
        return RuneyaError(
            f"{lead}: there is no such bucket.",
            "Create it, or name another: runeya backup set --s3 s3://BUCKET/PREFIX",
        )
    if code == "NoSuchKey":
        return NotFound(f"{lead}: there is no such backup.", "See them with: runeya backup list")
    return RuneyaError(
        f"{lead}: the server answered {code[:60]!r}.",
        "Check the endpoint and the region in: runeya backup show",
    )
