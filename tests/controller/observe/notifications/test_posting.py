import time
import traceback
from email.utils import formatdate

import pytest

from runeya.controller.observe.notifications.notice import TEST_NOTICE, Undelivered
from runeya.controller.observe.notifications.posting import post
from runeya.controller.state.models.channel import ChannelKind
from runeya.controller.state.notifications.destination import Destination
from support.programs import free_port
from support.receivers import HANG_UP, SILENCE

SECRET = "Zq8hunter2hunter2"
HOOK, BOT = f"/hook/{SECRET}", f"/bot12345:{SECRET}/sendMessage"


async def failure(server, kind="webhook", timeout=60):
    address = (server, f"12345:{SECRET}", "-7") if kind == "telegram" else (server + HOOK,)
    destination = Destination(ChannelKind(kind), *address)
    with pytest.raises(Undelivered) as caught:
        await post(destination, TEST_NOTICE, timeout)
    assert SECRET not in "".join(traceback.format_exception(caught.value)) + repr(destination)
    return caught.value


def answer_with(receiver, answer):
    for path in (HOOK, BOT):
        receiver.answers[path].append(answer)
    return receiver.url


@pytest.mark.parametrize(
    ("kind", "headers", "body", "wait"),
    [
        ("slack", {"Retry-After": "30"}, "rate_limited", 30),
        ("discord", {"Retry-After": "1"}, {"retry_after": 2.5}, 2.5),
        ("telegram", {}, {"ok": False, "parameters": {"retry_after": 17}}, 17),
        ("webhook", {"Retry-After": "soon"}, {"retry_after": [1], "parameters": 2}, 0),
        ("webhook", {"Retry-After": "nan"}, {"retry_after": -4}, 0),
        ("webhook", {"Retry-After": "inf"}, "[" * 100_000, 0),
    ],
    ids=range(6),
)
async def test_a_429_says_how_long_to_wait_in_each_services_way(
    receiver, kind, headers, body, wait
):
    error = await failure(answer_with(receiver, (429, headers, body)), kind)
    assert (error.passing, error.wait) == (True, wait)


async def test_retry_after_may_be_a_date(receiver):
    headers = {"Retry-After": formatdate(time.time() + 1000, usegmt=True)}
    assert 800 < (await failure(answer_with(receiver, (503, headers, "")))).wait <= 1000


@pytest.mark.parametrize(
    ("kind", "body", "said"),
    [
        ("slack", "channel_not_found", "404 (channel_not_found)."),
        ("slack", f"Cannot POST {HOOK}", "404."),
        ("discord", {"message": f"Unknown \x1b[2J{SECRET}"}, "404 (Unknown ********)."),
        ("telegram", {"description": f"no {BOT}"}, "404 (no /bot********/sendMessage)."),
        ("webhook", {"message": HOOK}, "404."),
    ],
)
async def test_a_refusal_is_final_and_gives_its_reason_but_no_credential(
    receiver, kind, body, said
):
    error = await failure(answer_with(receiver, (404, {}, body)), kind)
    assert (error.passing, error.message) == (False, f"The server answered {said}")


@pytest.mark.parametrize("status", [302, 307, 308])
async def test_a_redirect_is_not_followed(receiver, status):
    error = await failure(answer_with(receiver, (status, {"Location": f"/{SECRET}"}, "")))
    assert (list(receiver.posts), error.passing) == ([HOOK], False)
    assert "redirect" in error.fix


@pytest.mark.parametrize(
    ("answer", "timeout", "said"),
    [((500, {}, ""), 60, "500"), (HANG_UP, 60, "hung up"), (SILENCE, 0.1, "within 100 ms")],
)
async def test_a_failing_server_is_worth_another_attempt(receiver, answer, timeout, said):
    error = await failure(answer_with(receiver, answer), timeout=timeout)
    assert error.passing and said in error.message


async def test_a_closed_port_is_named_as_such():
    error = await failure(f"http://127.0.0.1:{free_port()}", "telegram")
    assert error.passing and "connection refused" in error.message


async def test_a_server_without_tls_gets_nothing_meant_for_https(receiver):
    await failure(receiver.url.replace("http:", "https:"), timeout=2)
    assert not receiver.posts


async def test_a_loopback_hook_goes_through_no_proxy(receiver, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    await post(Destination(ChannelKind.WEBHOOK, receiver.url + HOOK), TEST_NOTICE, 60)
    assert receiver.posts[HOOK] == [TEST_NOTICE.payload()]


@pytest.mark.parametrize("version", ["", "/v6"])
async def test_discord_is_asked_through_the_api_whose_pauses_are_in_seconds(receiver, version):
    receiver.answers["/api/v10/webhooks/1/token"].append((429, {}, {"retry_after": 1.5}))
    destination = Destination(ChannelKind.DISCORD, f"{receiver.url}/api{version}/webhooks/1/token")
    with pytest.raises(Undelivered) as caught:
        await post(destination, TEST_NOTICE, 60)
    assert caught.value.wait == 1.5
