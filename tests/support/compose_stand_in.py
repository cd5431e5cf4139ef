"""Stands in for `docker compose config` and `up --detach`, for a compose.yaml in long-form JSON.

As the real one does, it prints progress, leaves a running container alone, and makes the project's
network with no lock.
"""

import http.client
import json
import os
import socket
import sys
from pathlib import Path
from urllib.parse import quote


def call(method, path, body=None):
    connection = http.client.HTTPConnection("localhost")
    connection.sock = socket.socket(socket.AF_UNIX)
    connection.sock.connect(os.environ["DOCKER_HOST"].removeprefix("unix://"))
    connection.request(method, path, body and json.dumps(body))
    response = connection.getresponse()
    answer = json.load(response)
    if response.status not in (200, 404):
        sys.exit(answer["message"])
    return answer if response.status == 200 else None


project = json.loads(sys.stdin.read() if "-" in sys.argv else Path("compose.yaml").read_text())
project.setdefault("name", Path.cwd().name)
project.setdefault("networks", {"default": {"name": f"{project['name']}_default"}})
if "config" in sys.argv:
    print(json.dumps(project, indent=2))
    sys.exit()

name, network = sys.argv[-1], project["networks"]["default"]["name"]
service, group = project["services"][name], {"com.docker.compose.project": project["name"]}
labels = group | {"com.docker.compose.service": name, "com.docker.compose.oneoff": "False"}
if not call("GET", f"/networks/{network}"):
    call("POST", "/networks/create", {"Name": network, "Labels": group})
filters = json.dumps({"label": [f"{key}={value}" for key, value in labels.items()]})
if not call("GET", f"/containers/json?filters={quote(filters)}"):
    print(f" Container {name} Creating", file=sys.stderr)
    ports = {f"{p['target']}/tcp": [{"HostPort": p["published"]}] for p in service.get("ports", ())}
    host = {"NetworkMode": network, "PortBindings": ports}
    config = {"Cmd": service["command"], "Labels": labels, "HostConfig": host}
    made = call("POST", f"/containers/create?name={project['name']}-{name}-1", config)
    call("POST", f"/containers/{made['Id']}/start")
