import asyncio

import pytest

from runeya.controller.observe.notifications.desktop import desktop_command, show
from runeya.controller.observe.notifications.notice import Notice, Undelivered
from support.programs import is_alive
from support.receivers import stand_in_notify_send
from support.waiting import until

HOSTILE = Notice("test", "--icon=<b>x</b>", '-u <a href="x">&</a> \\074b\\076 $(touch x)')


def test_notify_send_is_given_neither_an_option_nor_markup():
    assert desktop_command(HOSTILE, "linux")[-3:] == [
        "--",
        "--icon=‹b›x‹/b›",
        '-u &lt;a href="x"&gt;&amp;&lt;/a&gt; \\\\074b\\\\076 $(touch x)',
    ]


def test_osascript_gets_the_words_as_arguments_and_never_as_code():
    program, _, script, *rest = desktop_command(HOSTILE, "darwin")
    assert (program, rest) == ("osascript", ["--", HOSTILE.title, HOSTILE.text])
    assert "touch" not in script and "icon" not in script


async def test_the_program_on_the_path_shows_it(tmp_path, monkeypatch):
    arguments = stand_in_notify_send(tmp_path, monkeypatch)
    await show(Notice("test", "wéb crashed", "two\nlines"), 60)
    assert arguments()[-3:] == ["--", "wéb crashed", "two\nlines"]


async def test_its_complaint_is_the_reason(tmp_path, monkeypatch):
    stand_in_notify_send(tmp_path, monkeypatch, "echo no bus >&2; exit 3")
    with pytest.raises(Undelivered, match=r"code 3 \(no bus\)"):
        await show(HOSTILE, 60)


async def test_a_missing_program_is_named_with_its_package(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Undelivered, match="libnotify-bin"):
        await show(HOSTILE, 60)


async def test_a_program_that_hangs_is_given_up_on(tmp_path, monkeypatch):
    stand_in_notify_send(tmp_path, monkeypatch, "exec sleep 600")
    with pytest.raises(Undelivered, match="did not finish"):
        await show(HOSTILE, 0.05)


@pytest.mark.parametrize("while_it_starts", [False, True])
async def test_cancelling_leaves_no_process(tmp_path, monkeypatch, while_it_starts):
    pid = tmp_path / "pid"
    stand_in_notify_send(tmp_path, monkeypatch, f"sleep 600 & echo $! > '{pid}'; wait")
    showing = asyncio.create_task(show(HOSTILE, 60))

    def started():
        return pid.exists() and pid.read_text().strip()

    if while_it_starts:
        for _ in range(2):  # far enough to spawn it, and not to connect its pipe
            await asyncio.sleep(0)
        child = until(started)
    else:
        child = await asyncio.to_thread(until, started)
    showing.cancel()
    await asyncio.wait([showing])
    await asyncio.to_thread(until, lambda: not is_alive(int(child)))
