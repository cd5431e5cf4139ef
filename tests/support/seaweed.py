"""A real S3-compatible server on loopback, which insists on credentials."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import boto3.session
import psutil
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from .programs import free_port, require_installed
from .waiting import until

KEY_ID, SECRET_KEY = "RUNEYATESTKEYID", "only-for-this-test/Zq8+hunter2"
BUCKET = "backups"
_ADMIN = ("RUNEYATESTADMIN", "only-for-this-test-too")


@dataclass
class Seaweed:
    endpoint: str
    client: object

    def keys(self, prefix):
        listed = self.client.list_objects_v2(Bucket=BUCKET, Prefix=prefix)
        return sorted(each["Key"] for each in listed.get("Contents", ()))


def isolate_from_aws(patch):
    """boto3 sees nothing of this machine's, and asks no metadata service."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "BOTO_")) or name.lower().endswith("_proxy"):
            patch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        patch.setenv(name, os.devnull)
    patch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@contextmanager
def seaweed(folder):
    program, ports = require_installed("weed"), set()
    while len(ports) < 8:
        ports.add(free_port())
    parts = ("master", "volume", "filer", "s3")
    flags = [f"-{part}.{kind}" for part in parts for kind in ("port", "port.grpc")]
    chosen = dict(zip(flags, ports, strict=True))
    users = {_ADMIN: ["Admin"], (KEY_ID, SECRET_KEY): ["Read", "Write", "List"]}
    identities = [
        {"name": key, "credentials": [{"accessKey": key, "secretKey": secret}], "actions": actions}
        for (key, secret), actions in users.items()
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    argv = [program, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    argv += ["-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=64"]
    argv += ["-volume.max=32", "-volume.minFreeSpace=0", "-filer.localSocket=filer.sock"]
    argv += ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock"]
    argv += [f"{flag}={port}" for flag, port in chosen.items()]
    endpoint, log = f"http://127.0.0.1:{chosen['-s3.port']}", folder / "log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            argv, cwd=folder, env={"HOME": str(folder)}, stdout=output, stderr=output
        )
    try:
        client = boto3.session.Session(*_ADMIN, region_name="us-east-1").client(
            "s3", endpoint_url=endpoint, config=Config(retries={"total_max_attempts": 1})
        )

        def takes_objects():
            assert process.poll() is None, log.read_text()[-3000:]
            with suppress(OSError, BotoCoreError, ClientError):
                socket.create_connection(("127.0.0.1", chosen["-s3.port"])).close()
                with suppress(ClientError):  # an earlier try made it
                    client.create_bucket(Bucket=BUCKET)
                return client.put_object(Bucket=BUCKET, Key="ready", Body=b"ready")

        until(takes_objects, timeout=150, what=lambda: log.read_text()[-3000:])
        listening = psutil.Process(process.pid).net_connections()
        assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
        yield Seaweed(endpoint, client)
        client.close()
    finally:
        process.kill()
        process.wait()
        for port in ports:  # it puts these there whatever it is told
            for path in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                path.unlink(missing_ok=True)
