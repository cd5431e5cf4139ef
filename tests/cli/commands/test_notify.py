import json
import shlex

import pytest
from fixtures.state_files import StateFiles, service

from runeya.controller.plan.plan import make_plan
from support.receivers import receiving, stand_in_notify_send

SECRET = "Zq8hunter2hunter2"
URL = f"http://127.0.0.1:1/{SECRET}"


@pytest.fixture
def files(tmp_path, monkeypatch):
    files = StateFiles(tmp_path, monkeypatch)
    files.write(services=[service("web"), service("worker")])
    files.store.seed()
    return files


def test_the_service_kinds_are_on_until_someone_chooses(files):
    shown = files.json("notify")
    assert shown == files.json("notify", "list")
    assert len(shown["preferences"]) == 6
    assert all(on == kind.startswith("service_") for kind, on in shown["preferences"].items())


def test_a_personal_choice_wins_until_a_shared_one_is_made(files):
    shared = files.read("settings")
    files.run("notify", "off", "service_error_log", "service-health-changed", "--personal")
    assert files.read("settings") == shared
    assert files.run("notify").stdout.count("off (personal)") == 2
    assert "personal choice" in files.run("notify", "set", "service_error_log", "true").stderr
    shown = files.json("notify")
    assert shown["preferences"]["service_error_log"] is True
    assert shown["personal"] == {"service_health_changed": False}


def test_a_mute_outlasts_a_rename(files):
    files.run("notify", "mute", "web")
    files.run("notify", "mute", "web")
    files.run("service", "set", "web", "name=shop")
    assert "Muted: shop\n" in files.run("notify").stdout
    files.run("notify", "unmute", "shop")
    assert files.json("notify")["muted"] == []


def test_a_mute_written_by_name_is_read_and_one_of_a_removed_service_can_go(files):
    files.write(local={"overrides": {"muted": ["worker", "gone"]}})
    assert files.json("notify")["muted"] == [files.plan()["worker"].unit.service_id]
    files.run("notify", "unmute", "gone")
    files.run("notify", "unmute", "worker")
    assert files.read("local")["overrides"] == {}


def test_every_kind_of_channel_gets_a_test_with_nothing_running(files, tmp_path, monkeypatch):
    shown = stand_in_notify_send(tmp_path, monkeypatch)
    with receiving() as receiver:
        files.run("notify", "add", "desktop")
        for kind in ("slack", "discord", "webhook"):
            files.run("notify", "add", kind, stdin=f"{receiver.url}/{kind}/{SECRET}\n")
        bot = ("--chat-id", "-100", "--server", receiver.url)
        files.run("notify", "add", "telegram", *bot, stdin=f"1:{SECRET}")
        done = files.run("notify", "test")
    assert (done.exit_code, done.stdout.count("Sent a test")) == (0, 5)
    assert [len(posts) for posts in receiver.posts.values()] == [1] * 4
    assert receiver.posts[f"/bot1:{SECRET}/sendMessage"][0]["chat_id"] == "-100"
    assert "A test from runeya" in shown()
    assert SECRET not in files.run("notify").stdout + json.dumps(files.json("notify"))
    assert not any(SECRET.encode() in data for data in files.snapshot().values())


def test_a_failed_test_exits_1_with_the_reason_and_the_others_still_go(files):
    with receiving() as receiver:
        receiver.answers[f"/{SECRET}"] = [(403, {}, "invalid_token")]
        files.run("notify", "add", "slack", stdin=f"{receiver.url}/{SECRET}")
        files.run("notify", "add", "slack", stdin=f"{receiver.url}/good")
        done = files.run("notify", "test")
    assert (done.exit_code, done.stdout) == (1, "Sent a test to 'slack-2'.\n")
    assert "403 (invalid_token)" in done.stderr and SECRET not in done.stderr


def test_a_credential_is_masked_and_guards_the_key_like_any_secret(files):
    files.run("notify", "add", "webhook", stdin=URL)
    assert make_plan(files.store, files.store.load()).secrets == (URL,)
    files.lose_key()
    assert "can't be decrypted" in files.json("notify")["channels"][0]["problem"]
    assert "missing" in str(files.fails("secret", "set", "web", "T", stdin="value"))
    assert files.plan()["web"].spec


def test_after_a_lost_key_the_only_channel_can_be_added_again(files):
    files.run("notify", "add", "webhook", stdin=URL)
    files.lose_key()
    files.run("notify", "rm", "webhook")
    files.run("notify", "add", "webhook", stdin=URL)
    assert [channel["problem"] for channel in files.json("notify")["channels"]] == [None]


@pytest.mark.parametrize(
    ("words", "stdin", "said"),
    [
        (f"add slack {URL}", "", "never taken from the command line"),
        (f"add slack team {URL}", "", "never taken from the command line"),
        (f"add slack --url={URL}", "", "never taken from the command line"),
        (f"add telegram 1:{SECRET} --chat-id 5", "", "never taken from the command line"),
        (f"add {URL}", "", "The kinds are desktop, slack"),
        (f"rm {URL}", "", "can't be a channel's name"),
        ("add slak", "", "Did you mean 'slack'?"),
        ("add slack", "", "URL is missing"),
        ("add slack", f"127.0.0.1/{SECRET}", "not an http or https address"),
        ("add slack", f"{URL}\n{URL}", "not an http or https address"),
        ("add slack", f"http://127.0.0.1:99999/{SECRET}", "not an http or https address"),
        ("add slack", b"http://127.0.0.1/\xff", "not an http or https address"),
        ("add slack a/b", URL, "can't be a channel's name"),
        ("add slack team", URL, "already"),
        ("add slack --chat-id 5", URL, "telegram alone"),
        ("add telegram", f"1:{SECRET}", "--chat-id"),
        ("add telegram --chat-id 5", SECRET, "@BotFather"),
        ("add telegram --chat-id five", f"1:{SECRET}", "neither a number nor"),
        ("rm teem", "", "Did you mean 'team'?"),
        ("test teem", "", "Did you mean 'team'?"),
        ("mute wbe", "", "Did you mean 'web'?"),
        ("on service_error_log service_errors", "", "Did you mean 'service_error_log'?"),
    ],
)
def test_bad_input_changes_nothing_names_the_fix_and_repeats_no_secret(files, words, stdin, said):
    files.run("notify", "add", "webhook", "team", stdin=URL)
    error = str(files.fails("notify", *words.split(), stdin=stdin))
    assert said in error and SECRET not in error


@pytest.mark.parametrize(
    "channels",
    [
        URL,
        7,
        [None],
        [[URL]],
        {"slack": URL},
        [{"kind": "slack", "url": URL}],
        [{"kind": "slack", "url": {"value": URL}, "name": ["x"]}],
        [{"kind": "telegram", "chatId": 1.5, "name": URL}],
        '[{"kind": "\\ud800", "\\ud800": 1}]',
    ],
    ids=range(9),
)
def test_a_broken_channel_blocks_nothing_says_why_and_can_be_removed(files, channels):
    written = channels if str(channels).startswith('[{"') else json.dumps(channels)
    files.write(local=f'{{"channels": {written}}}')
    assert files.plan()["web"].spec
    [channel] = files.json("notify")["channels"]
    assert channel["problem"] and SECRET not in str(channel)
    assert files.run("notify", "test").exit_code == 1
    files.run("notify", "rm", channel["name"])
    assert files.read("local")["channels"] == []


def test_a_name_may_have_accents_however_they_were_typed(files):
    files.write(local={"channels": {"name": "#e\u0301quipe", "kind": "desktop"}})
    files.run("notify", "rm", "#\xe9quipe")
    assert files.json("notify")["channels"] == []


def test_the_command_offered_for_a_plain_url_fixes_it_and_leaves_no_copy(files):
    channels = [{"name": "my team", "kind": " Slack", "url": URL}, "desktop"]
    files.write(local=json.dumps({"channels": channels}) + " // sends the old text to history")
    problem = files.json("notify")["channels"][0]["problem"]
    files.run(*shlex.split(problem.partition("runeya ")[2]), stdin=URL)
    rows = [(c["name"], c["problem"]) for c in files.json("notify")["channels"]]
    assert rows == [("my team", None), ("desktop", None)]
    assert not any(SECRET.encode() in data for data in files.snapshot().values())


@pytest.mark.parametrize(
    ("url", "target"),
    [
        (f"https://hooks.example.test/{SECRET}?key={SECRET}", "hooks.example.test"),
        (f"https://{SECRET}.m.example.test", "*.m.example.test"),
        (f"http://user:{SECRET}@127.0.0.1:1/", "127.0.0.1"),
    ],
)
def test_a_target_shows_no_part_of_a_url_that_may_be_secret(files, url, target):
    files.run("notify", "add", "webhook", stdin=url)
    assert files.json("notify")["channels"][0]["target"] == target
