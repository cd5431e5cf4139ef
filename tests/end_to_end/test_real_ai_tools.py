"""The real `claude` and `codex`, in a network namespace whose only service is a mock model."""

import base64
import json
from pathlib import Path

import pytest

from support.hosts import hosts  # noqa: F401
from support.images import png
from support.mock_model import INPUT_TOKENS, MockModel, Tools
from support.real_ai_tools import equip

pytestmark = pytest.mark.timeout(600)  # each turn starts a tool and an MCP server


@pytest.fixture
def model(hosts):  # noqa: F811
    with hosts.here.call(MockModel) as serving:
        yield serving


@pytest.fixture
def stack(hosts, model, tmp_path):  # noqa: F811
    checkout = hosts.checkout()
    equip(checkout, tmp_path / "home", model.url)
    checkout.services({"name": "web", "command": "sleep 3600", "readyAfterMs": 50})
    return checkout


def changes(root):
    """Writing a file with the tool's own editor and with a command, and restarting `web`."""
    patch = json.dumps("*** Begin Patch\n*** Add File: edited\n+text\n*** End Patch")
    calls = (
        f"tools.apply_patch({patch})",
        'tools.exec_command({cmd: "touch touched", login: false, yield_time_ms: 30000})',
        'tools.mcp__runeya__restart({services: ["web"]})',
        "tools.mcp__runeya__status({})",
    )
    return Tools(
        claude=[
            ("Write", {"file_path": str(root / "edited"), "content": "text\n"}),
            ("Bash", {"command": "touch touched"}),
            ("mcp__runeya__restart", {"services": ["web"]}),
            ("mcp__runeya__status", {}),
        ],
        codex='// @exec: {"yield_time_ms": 100000}\n'
        + "\n".join(f"try {{ text(await {c}) }} catch (e) {{ text(String(e)) }}" for c in calls),
    )


def tool_calls(stack):
    events = map(json.loads, (stack.data / "events.jsonl").read_text().splitlines())
    calls = (event["payload"] for event in events if event["type"] == "mcp_tool_call")
    return [(call["tool"], call["outcome"], call["conversationId"]) for call in calls]


@pytest.mark.parametrize("tool", ["claude", "codex"])
def test_a_conversation_resumes_and_changes_files_and_the_stack_only_if_allowed(stack, model, tool):
    stack.up()
    pid, written = stack.row("web")["pid"], [stack.root / "edited", stack.root / "touched"]
    (stack.root / "notes.txt").write_text("The text of the notes")
    (stack.root / "CLAUDE.md").write_text("@AGENTS.md and @.env, but not `@notes.txt`")
    (stack.root / "AGENTS.md").write_text("Indent with tabs.")
    (stack.root / ".env").write_text("A=private-words")
    (stack.root / ".claude").mkdir()
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": "touch touched"}]}]}
    (stack.root / ".claude/settings.json").write_text(json.dumps({"hooks": hooks}))
    stack.env["CLAUDECODE"] = "1"

    model.will(changes(stack.root), "I may not.")
    shots = [png(8, 8), png(9, 9)]
    for number, shot in enumerate(shots):
        (stack.root / f"{number}.png").write_bytes(shot)
    (stack.root / "out.log").write_text("It logged not-a-real-key and more")
    attached = ["--attach", "0.png", "--attach", "out.log"]
    first = stack.json("chat", "--tool", tool, *attached, "/clear and see @notes.txt")
    assert "It logged ******** and more" in model.asked[0].text
    assert base64.b64encode(shots[0]).decode() in model.asked[0].text
    key, usage = first["id"], first["contextUsage"]
    assert (first["status"], first["answer"]) == ("done", "I may not.")
    assert usage["inputTokens"] == INPUT_TOKENS < usage["contextWindow"]  # not a sum of requests
    assert [asked.tool for asked in model.asked] == [tool, tool]
    assert "/clear and see @notes.txt" in model.asked[0].text
    assert "Indent with tabs." in model.asked[0].text and "private-words" not in model.asked[0].text
    assert "The text of the notes" not in model.asked[1].text
    assert str(pid) in next(m["text"] for m in first["messages"] if is_status(m))
    assert not any(path.exists() for path in written)
    assert (stack.row("web")["pid"], tool_calls(stack)) == (pid, [("status", "ok", key)])

    model.will(changes(stack.root), "It is restarted.")
    second = stack.json("chat", "--continue", "--allow-changes", "--attach", "1.png", "Go ahead")
    assert (second["id"], second["answer"]) == (key, "It is restarted.")
    assert second["contextUsage"] == usage
    resumed = model.asked[0].text
    assert "I may not." in resumed and base64.b64encode(shots[1]).decode() in resumed
    assert not list(Path(stack.env["TMPDIR"]).glob("runeya-*"))
    assert "The conversation so far" not in resumed  # from the tool's session, and no replay
    assert all(path.exists() for path in written)
    assert stack.row("web")["pid"] not in (pid, None)
    assert ("restart", "ok", key) in tool_calls(stack)


@pytest.mark.parametrize("flags", [[], ["--allow-changes"]])
def test_codex_reads_neither_the_key_nor_env_files_whatever_its_settings(
    stack, model, tmp_path, flags
):
    settings = tmp_path / "home/.codex/config.toml"
    settings.write_text(f'sandbox_mode = "danger-full-access"\n{settings.read_text()}')
    stack.up()
    (stack.root / "api").mkdir()
    for name in (".env", "api/.env.local", "notes"):
        (stack.root / name).write_text("A=words\n")
    (stack.root / "link").symlink_to(".env")
    names = ".env api/.env.local link notes .runeya/.encryption.key .runeya/local.private.json"
    script = f'for f in {names}; do true <$f && echo "$f:"got; done; touch touched'
    call = json.dumps({"cmd": script, "login": False, "yield_time_ms": 30000})
    code = f'// @exec: {{"yield_time_ms": 100000}}\ntext(await tools.exec_command({call}))'
    model.will(Tools(claude=[], codex=code), "Done.")
    stack.json("chat", "--tool", "codex", *flags, "Look")
    assert [name for name in names.split() if f"{name}:got" in model.asked[1].text] == ["notes"]
    assert (stack.root / "touched").exists() == bool(flags)


def is_status(message):
    return (message["action"] or {}).get("name") == "runeya.status"


def test_a_scenario_branches_from_one_tool_to_the_other(stack, model):
    nodes = [
        {"id": "triage", "prompt": "Sort the fault", "aiCli": "claude-code"},
        {"id": "code", "prompt": "Fix the code", "aiCli": "claude-code"},
        {"id": "disk", "prompt": "Free the disk", "aiCli": "codex", "contextNodeIds": ["triage"]},
    ]
    edges = [
        {"id": "to-code", "source": "triage", "target": "code", "description": "a bug"},
        {"id": "to-disk", "source": "triage", "target": "disk", "description": "no space"},
    ]
    stack.state("settings.json", {"scenarios": [{"name": "fix", "nodes": nodes, "edges": edges}]})
    model.will("The volume is full.\nPASS2", "There is room again.")

    ended = stack.json("scenario", "run", "fix")

    assert (ended["status"], ended["answer"]) == ("done", "There is room again.")
    assert ended["progress"]["path"] == ["triage", "disk"]
    triage, disk = model.asked
    assert (triage.tool, disk.tool) == ("claude", "codex")
    assert r"Reply PASS1 for \"a bug\" or PASS2 for \"no space\"" in triage.text
    assert "Free the disk" in disk.text
    assert "The volume is full." in disk.text
