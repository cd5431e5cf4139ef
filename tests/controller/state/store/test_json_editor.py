import json
import os
import random
import re

import pytest
from fixtures.state_files import StateFiles, service

from runeya.controller.state.edits.secrets import set_secret
from runeya.controller.state.edits.services import add_service, remove_services, set_service
from runeya.controller.state.store.document import rewrite
from runeya.controller.state.store.json_reader import parse_json
from runeya.core.errors import BadRequest, Conflict

WRITTEN = """\
// The shop
[
    // Back end
    { "name": "api",   "command": "serve" },  # aligned

    {
        "name": "web", /* why */
        "command": "vite" // for now
    },
]
"""


@pytest.fixture
def files(tmp_path, monkeypatch):
    made = StateFiles(tmp_path, monkeypatch)
    made.write(services=[service("web")])
    made.store.seed()
    return made


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_commands_change_only_what_they_edit(files, encoding, newline):
    path, text = files.store.data.path / "services.json", WRITTEN
    path.write_bytes(text.replace("\n", newline).encode(encoding))
    set_service(files.store, "api", {"command": "run", "cwd": "."})
    set_service(files.store, "web", {"cwd": "."})
    text = text.replace('"serve"', '"run", "cwd": "."')
    text = text.replace('"vite" // for now', '"vite", // for now\n        "cwd": "."')
    assert path.read_bytes() == text.replace("\n", newline).encode(encoding)
    add_service(files.store, service("db"))
    remove_services(files.store, ["db"])
    assert path.read_bytes() == text.replace("\n", newline).encode(encoding)


def random_value(rng, depth=0):
    kind = rng.randrange(2)
    if depth and (depth > 2 or rng.random() < 0.6):
        return rng.choice([1, True, None, -2.5, "", 'a"//b', "#,]", "/* é */"])
    items = [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return items if kind else {f"k{rng.randrange(9)}": item for item in items}


def write_untidily(rng, value):
    def gap():
        note = f"note{rng.randrange(10**9)}"
        return rng.choice(
            ["", "", " ", "\n  ", f' // {note} "]\n', f"/* {note},\n*/", f"#{note}\n"]
        )

    if not isinstance(value, dict | list):
        return json.dumps(value)
    keys = [f'"{key}"{gap()}:' for key in value] if isinstance(value, dict) else [""] * len(value)
    items = value.values() if isinstance(value, dict) else value
    pairs = zip(keys, items, strict=True)
    body = ",".join(f"{gap()}{key}{gap()}{write_untidily(rng, v)}{gap()}" for key, v in pairs)
    body += rng.choice(["", ","]) * bool(value) + gap()
    return f"{{{body}}}" if isinstance(value, dict) else f"[{body}]"


def containers(value):
    if isinstance(value, dict | list):
        yield value
        for item in value.values() if isinstance(value, dict) else value:
            yield from containers(item)


def test_any_edit_of_any_text_gives_the_value_and_keeps_the_rest():
    for seed in range(3000):
        rng = random.Random(seed)
        value = random_value(rng)
        text = write_untidily(rng, value)
        assert rewrite(text.encode(), value).decode() == text, seed
        target, how = rng.choice(list(containers(value))), rng.choice(["set", "add", "remove"])
        places = list(target) if isinstance(target, dict) else range(len(target))
        place = rng.choice(places) if places else None
        was_scalar = place is not None and not isinstance(target[place], dict | list)
        old = json.dumps(target[place]) if was_scalar else ""
        if how == "add" or place is None:
            how = "add"
            if isinstance(target, dict):
                target["new"] = random_value(rng, 1)
            else:
                target.insert(rng.randint(0, len(target)), random_value(rng, 1))
        elif how == "set":
            target[place] = "changed"
        else:
            del target[place]
        edited = rewrite(text.encode(), value).decode()
        assert json.dumps(parse_json(edited, "it").value) == json.dumps(value), seed
        if how == "set" and was_scalar:
            assert edited.replace('"changed"', old) == text, seed
        if how == "add":
            assert sorted(re.findall(r"note\d+", edited)) == sorted(re.findall(r"note\d+", text))
        other = random_value(rng)
        assert parse_json(rewrite(text.encode(), other).decode(), "it").value == other, seed


def test_a_save_at_any_moment_of_a_command_survives(files, monkeypatch):
    path, sync, outcomes = files.store.data.path / "services.json", os.fsync, set()
    for moment in range(25):
        path.write_text(WRITTEN)
        countdown = iter(range(moment, -99, -1))

        def save_then_sync(descriptor, countdown=countdown):
            if next(countdown) == 0:
                path.write_text(path.read_text() + "// mine\n")
            sync(descriptor)

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", save_then_sync)
            try:
                done = bool(set_service(files.store, "api", {"command": "run"}))
            except Conflict:
                done = False
        outcomes.add(done)
        assert ('"run"' in path.read_text()) == done
        assert ("// mine" in path.read_text()) == (next(countdown) < 0)
    assert outcomes == {True, False}


def test_a_mask_is_never_stored_for_a_secret_and_other_stars_pass(files):
    set_secret(files.store, "web", "TOKEN", "s3cret-t0ken-value")
    for stars in ("echo '********** hi'", "echo '******** hi'"):
        set_service(files.store, "web", {"command": stars})
    set_service(files.store, "web", {"command": "curl -u s3cret-t0ken-value"})
    for fields in (
        {"command": "curl -u ********"},
        {"command": "curl -v -u ********"},
        {"command": "true", "env": {"TOKEN": "********"}},
    ):
        with pytest.raises(BadRequest, match="in place of the secret"):
            add_service(files.store, {"name": "copy", **fields})
    with pytest.raises(BadRequest, match="in place of the secret"):
        set_secret(files.store, "web", "TOKEN", "********")
    add_service(files.store, {"name": "banner", "command": "echo '********** hi'"})
