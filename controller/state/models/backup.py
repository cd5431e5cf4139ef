"""`backup` in local.private.json: when backups are made, and where they are copied to."""

import re
from contextlib import suppress
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from .base import Invalid, Model, Text
from .process_fields import Cron

S3_SCHEME = "s3://"


def split_s3_url(url: str) -> tuple[str, str]:
    """The bucket and the key."""
    bucket, _, key = url.strip().removeprefix(S3_SCHEME).partition("/")
    return bucket, key


def _check_bucket(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,254}", name.strip(), re.ASCII):
        raise Invalid("is not a bucket's name", "Write the name alone, such as my-backups.")
    return name.strip()


def _check_region(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9-]{0,62}", name.strip()):
        raise Invalid("is not a region's name", "Write it as eu-west-1.")
    return name.strip()


def _check_endpoint(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        plain = "@" not in parts.netloc and not parts.query and parts.port != 0
        if parts.scheme in ("http", "https") and parts.hostname and plain:
            return url.strip()
    raise Invalid("must be a URL with no credentials", "Write it as https://s3.example.com.")


class S3(Model):
    bucket: Annotated[Text, AfterValidator(_check_bucket)]
    """The bucket's name. `"s3://BUCKET/PREFIX"` alone stands for this record."""
    prefix: Annotated[Text, Field(max_length=800), AfterValidator(lambda t: t.strip("/ "))] = ""
    """The folder in the bucket."""
    endpoint: Annotated[Text, AfterValidator(_check_endpoint)] | None = None
    """The URL of an S3-compatible server, in place of AWS."""
    region: Annotated[Text, AfterValidator(_check_region)] | None = None
    """The bucket's region."""
    access_key_id: Text = Field("", repr=False)
    """A ciphertext, which `runeya backup set --credentials` writes."""
    secret_access_key: Text = Field("", repr=False)
    """A ciphertext, written along with `accessKeyId`."""

    @classmethod
    def from_shorthand(cls, data: Any) -> Any:
        if isinstance(data, str):  # as in "s3": "s3://bucket/prefix"
            return dict(zip(("bucket", "prefix"), split_s3_url(data), strict=True))
        return data

    @property
    def url(self) -> str:
        return f"{S3_SCHEME}{self.bucket}/{self.prefix}".rstrip("/")

    @property
    def credentials(self) -> dict[str, str]:
        both = (("accessKeyId", self.access_key_id), ("secretAccessKey", self.secret_access_key))
        return {key: value for key, value in both if value}


class Backup(Model):
    schedule: Cron | None = None
    """A cron expression."""
    folder: Annotated[Text, Field(max_length=2048)] | None = None
    """A folder that gets a copy of each archive. It may be relative to the root."""
    s3: S3 | None = None
    """A bucket that gets a copy of each archive."""

    @classmethod
    def schedule_alone(cls, entry: Any) -> Self:
        """Of an invalid entry, since a faulty destination is no reason to stop making backups."""
        with suppress(ValueError, AttributeError):
            return cls.model_validate({"schedule": entry.get("schedule")})
        return cls()
