import http.client
import json
import re
from contextlib import closing
from urllib.parse import urlsplit

from runeya.controller.api.server import routes_of

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
}


def ask(checkout, method, path, headers, body=None):
    place = urlsplit(checkout.runtime.controller.holder().url).netloc
    with closing(http.client.HTTPConnection(place, timeout=60)) as connection:
        connection.request(method, path, body, headers)
        with connection.getresponse() as answer:
            return answer.status, answer.headers, b"" if answer.status == 101 else answer.read()


def test_no_route_answers_without_the_token_or_to_a_foreign_page(checkout):
    checkout.services({"name": "private-name", "command": "sleep 600", "readyAfterMs": 0})
    checkout.up()
    address = checkout.runtime.controller.holder()
    token, port = {"Authorization": f"Bearer {address.token}"}, urlsplit(address.url).port
    strangers = [
        ({}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Cookie": f"token={address.token}", "Sec-WebSocket-Protocol": "runeya, token."}, 401),
        (token | {"Host": f"rebound.example:{port}"}, 403),
        (token | {"Host": f"127.0.0.1.example:{port}"}, 403),
        (token | {"Origin": f"http://127.0.0.1:{port + 1}"}, 403),
        (token | {"Origin": "null"}, 403),
    ]
    for route in routes_of():
        path = "/api/v1" + re.sub(r"\{\w+\}", "private-name", route.path)
        for headers, refusal in strangers[3 * route.public :]:
            status, _, body = ask(
                checkout, route.method, path, headers | (UPGRADE if route.socket else {})
            )
            assert status == refusal, (route.method, path, headers)
            assert b"private-name" not in body
    assert [route.path for route in routes_of() if route.public] == ["/proof", "/tickets/redeem"]
    assert checkout.row("private-name")["status"] == "running"

    by_browser = {"Origin": address.url, "Sec-WebSocket-Protocol": f"runeya, token.{address.token}"}
    status, headers, _ = ask(checkout, "GET", "/api/v1/live", UPGRADE | by_browser)
    assert (status, headers["Sec-WebSocket-Protocol"]) == (101, "runeya")

    status, headers, page = ask(checkout, "GET", "/", {})
    assert status == 200
    assert b"private-name" not in page
    assert "script-src 'self';" in headers["Content-Security-Policy"]
    assert ask(checkout, "GET", "/", {"Host": "rebound.example"})[0] == 403
    assert ask(checkout, "GET", "/static/../page.py", {})[0] == 404


def test_the_api_describes_every_route_and_names_what_is_wrong_with_a_request(checkout):
    checkout.services({"name": "web", "command": "sleep 600", "env": {"A": "1"}})
    checkout.run("open", "--print")
    described = checkout.api("GET", "/openapi.json")
    for route in routes_of():
        assert described["paths"][f"/api/v1{route.path}"][route.method.lower()]["summary"]
    referenced = set(re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(described)))
    assert referenced <= described["components"]["schemas"].keys()
    assert "exitCode" in described["components"]["schemas"]["ServiceRow"]["properties"]

    for method, path, body, status, words in [
        ("POST", "/start", {"name": ["web"]}, 400, "Did you mean 'names'?"),
        ("POST", "/start", {"names": ["wbe"]}, 404, "Did you mean 'web'?"),
        ("POST", "/start", b"{", 400, "not JSON"),
        ("POST", "/start", b"[" * 100_000, 400, "not JSON"),
        ("GET", "/nowhere", None, 404, "openapi.json"),
        ("GET", "/live", None, 400, "WebSocket"),
        ("POST", "/logs/window", {}, 400, "`first` or `last`"),
        ("PATCH", "/services/web", {"env.A": "x-********"}, 400, "in place of the secret"),
        ("POST", "/services/web/shortcuts/none", None, 404, "no shortcut"),
    ]:
        found, answer = checkout.request(method, path, body)
        assert (found, words in json.dumps(answer, ensure_ascii=False)) == (status, True), answer

    token = checkout.runtime.controller.holder().token
    huge = {"Authorization": f"Bearer {token}", "Content-Length": str(33 * 2**20)}
    status, _, body = ask(checkout, "POST", "/api/v1/start", huge)
    assert (status, b"32 MiB" in body) == (413, True)
