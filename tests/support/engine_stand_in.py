"""Stands in for Docker Engine 20.10, with a process of this machine for each container.

The same tests pass on both. As there, a container outlives its client, a published port accepts
before anything listens, networks that are made at once share a name and are then ambiguous, and a
long line comes in stamped parts.
"""

import asyncio
import json
import os
import signal
import struct
import sys
import time
import uuid
from asyncio.subprocess import PIPE
from contextlib import suppress
from pathlib import Path

from aiohttp import web

IMAGES = {"tiny:1": {}, "stateful:1": {"Volumes": {"/state": {}}}}
NEVER = "0001-01-01T00:00:00Z"
containers, networks, routes = {}, {}, web.RouteTableDef()


def route(method, path):
    return routes.route(method, r"/{version:(?:v[\d.]+/)?}" + path)


def refusal(kind, message):
    error = kind(text=json.dumps({"message": message}))
    error.headers["Content-Type"] = "application/json"
    return error


def now():
    seconds, rest = divmod(time.time_ns(), 10**9)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{rest:09}Z"


def matches(request, labels):
    wanted = json.loads(request.query.get("filters", "{}")).get("label", ())
    return set(wanted) <= {f"{key}={value}" for key, value in labels.items()}


class Container:
    def __init__(self, name, config):
        self.id, self.name, self.config = uuid.uuid4().hex * 2, name, config
        self.state = {"Status": "created", "Running": False, "Pid": 0, "ExitCode": 0}
        self.state["FinishedAt"] = NEVER
        self.messages, self.ports, self.life = [], {}, None

    async def start(self):
        self.ports, proxies = self.config["HostConfig"].get("PortBindings", {}), []
        for inside, (binding,) in self.ports.items():
            proxies.append(await proxy(int(binding["HostPort"]), int(inside.split("/")[0])))
        env = dict(each.split("=", 1) for each in self.config.get("Env", ()))
        self.process = await asyncio.create_subprocess_exec(
            *self.config["Cmd"], env={"PATH": os.defpath, **env}, stdout=PIPE, stderr=PIPE,
            start_new_session=True,
        )  # fmt: skip
        self.state |= {"Status": "running", "Running": True, "Pid": self.process.pid}
        self.life = asyncio.create_task(self.live(proxies))

    async def live(self, proxies):
        await asyncio.gather(self.copy(1, self.process.stdout), self.copy(2, self.process.stderr))
        code = await self.process.wait()
        for each in proxies:
            each.close()
        self.state = {"Status": "exited", "Running": False, "Pid": 0, "FinishedAt": now()}
        self.state["ExitCode"], self.ports = 128 - code if code < 0 else code, {}

    async def copy(self, stream, reader):
        while line := await reader.readline():
            stamp = now().encode()
            for at in range(0, len(line), 16384):
                message = stamp + b" " + line[at : at + 16384]
                frame = struct.pack(">BxxxL", stream, len(message)) + message
                self.messages.append((time.time(), frame))

    def kill(self, name):
        if self.state["Running"]:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, getattr(signal, name))


async def proxy(port, inside):
    async def pump(reader, writer):
        with suppress(OSError):
            while data := await reader.read(2**16):
                writer.write(data)
        writer.close()

    async def serve(reader, writer):
        with suppress(OSError):
            theirs = await asyncio.open_connection("127.0.0.1", inside)
            await asyncio.gather(pump(reader, theirs[1]), pump(theirs[0], writer))
        writer.close()

    return await asyncio.start_server(serve, "127.0.0.1", port)


@route("GET", "version")
async def version(request):
    return web.json_response({"ApiVersion": "1.41"})


@route("GET", "images/{name:.+}/json")
async def image(request):
    if request.match_info["name"] not in IMAGES:
        raise refusal(web.HTTPNotFound, "no such image")
    return web.json_response({"Config": IMAGES[request.match_info["name"]]})


@route("POST", "images/create")
async def pull(request):
    while Path("hold-pulls").exists():
        await asyncio.sleep(0.02)
    raise refusal(web.HTTPInternalServerError, "the registry is unreachable")


@route("GET", "networks")
async def list_networks(request):
    return web.json_response(
        [each for each in networks.values() if matches(request, each["Labels"])]
    )


@route("POST", "networks/create")
async def create_network(request):
    made = await request.json() | {"Id": uuid.uuid4().hex}
    await asyncio.sleep(0.1)
    networks[made["Id"]] = made
    return web.json_response(made)


def find_network(name):
    found = [each for each in networks.values() if name in (each["Id"], each["Name"])]
    if len(found) > 1:
        raise refusal(web.HTTPBadRequest, f"network {name} is ambiguous ({len(found)} matches)")
    if not found:
        raise refusal(web.HTTPNotFound, f"network {name} not found")
    return found[0]


@route("*", "networks/{name}")
async def network(request):
    found = find_network(request.match_info["name"])
    if request.method == "GET":
        return web.json_response(found)
    del networks[found["Id"]]
    return web.Response(status=204)


@route("GET", "containers/json")
async def list_containers(request):
    found = (each for each in containers.values() if matches(request, each.config["Labels"]))
    return web.json_response([{"Id": each.id} for each in found])


@route("POST", "containers/create")
async def create(request):
    made = Container(request.query["name"], await request.json())
    if any(each.name == made.name for each in containers.values()):
        raise refusal(web.HTTPConflict, "the container name is already in use")
    containers[made.id] = made
    return web.json_response({"Id": made.id})


@route("*", "containers/{id}{action:(?:/.*)?}")
async def container(request):
    if not (it := containers.get(request.match_info["id"])):
        raise refusal(web.HTTPNotFound, "no such container")
    match request.match_info["action"]:
        case "/json":
            details = {"Id": it.id, "Name": f"/{it.name}", "State": it.state, "Mounts": []}
            details |= {
                "Config": {"Tty": False, **it.config},
                "HostConfig": it.config["HostConfig"],
            }
            return web.json_response(details | {"NetworkSettings": {"Ports": it.ports}})
        case "/start":
            find_network(it.config["HostConfig"]["NetworkMode"])
            await it.start()
        case "/kill" if not it.state["Running"]:
            raise refusal(web.HTTPConflict, "the container is not running")
        case "/kill":
            it.kill(request.query["signal"])
        case "/wait" if it.life:
            await asyncio.shield(it.life)
        case "/logs":
            return await send_logs(request, it)
        case "":
            it.kill("SIGKILL")
            del containers[it.id]
    return web.json_response({})


async def send_logs(request, it):
    response, sent = web.StreamResponse(), 0
    with suppress(ConnectionError):
        await response.prepare(request)
        while True:
            more = it.state["Running"] and request.query["follow"] in ("1", "true")
            fresh, sent = it.messages[sent:], len(it.messages)
            since = int(request.query["since"])
            await response.write(b"".join(frame for at, frame in fresh if at >= since))
            if not more:
                break
            await asyncio.sleep(0.02)
    return response


async def main():
    app, over = web.Application(), asyncio.Event()
    app.add_routes(routes)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.UnixSite(runner, sys.argv[1]).start()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, over.set)
    Path("listening").touch()
    await over.wait()
    for each in containers.values():
        each.kill("SIGKILL")
        if each.life:
            await each.life
    os._exit(0)


asyncio.run(main())
