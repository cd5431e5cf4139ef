"""Plays `claude` or `codex` by the rules that `ai_stand_in.StandIn` wrote."""

import json
import os
import signal
import sys
import time

HOME, NAME, *ARGV = sys.argv[1:]
CLAUDE = NAME == "claude"


def emit(kind, **fields):
    sys.stdout.write(json.dumps({"type": kind, **fields}) + "\n")
    sys.stdout.flush()


def record(name, value):
    with open(f"{HOME}/{name}", "a") as file:
        file.write(json.dumps(value) + "\n")


def choose(prompt):
    with open(f"{HOME}/rules.json") as file:
        rules = json.load(file)
    for number, rule in enumerate(rules):
        if rule["when"] in prompt and rule["system"] in " ".join(ARGV):
            if not rule["times"]:
                return rule["steps"]
            for use in range(rule["times"]):
                try:
                    os.mkdir(f"{HOME}/used-{number}-{use}")
                    return rule["steps"]
                except FileExistsError:
                    pass
    return ["Hello."]


def linger():
    deadline = time.monotonic() + 600  # whatever becomes of the test
    while time.monotonic() < deadline:
        time.sleep(1)


class Turn:
    def __init__(self):
        self.tokens, self.window, self.items, self.said = 1200, 200_000, 0, ""
        flag = "--resume" if CLAUDE else "resume"
        self.session = ARGV[ARGV.index(flag) + 1] if flag in ARGV else os.urandom(16).hex()
        self.transcript = f"{HOME}/sessions/2000/01/01/rollout-0-{self.session}.jsonl"
        if flag in ARGV and not os.path.exists(self.transcript):
            sys.exit(f"No conversation found with session ID: {self.session}")
        os.makedirs(os.path.dirname(self.transcript), exist_ok=True)
        open(self.transcript, "a").close()
        if CLAUDE:
            emit("system", subtype="init", session_id=self.session, model="stand-in")
        else:
            emit("thread.started", thread_id=self.session)

    def block(self, block):
        usage = {"input_tokens": 1, "cache_read_input_tokens": self.tokens - 1}
        emit("assistant", message={"model": "stand-in", "content": [block], "usage": usage})

    def piece(self, text):
        self.said += text
        if CLAUDE:
            emit("stream_event", event={"delta": {"type": "text_delta", "text": text}})

    def say(self, text):
        self.piece(text)
        if CLAUDE:
            self.block({"type": "text", "text": self.said})
        else:
            emit("item.completed", item={"id": "m", "type": "agent_message", "text": self.said})
        self.said = ""

    def use(self, name, given, output, failed=False):
        self.items += 1
        key = f"item_{self.items}"
        if CLAUDE:
            self.block(
                {"type": "tool_use", "id": key, "name": f"mcp__runeya__{name}", "input": given}
            )
            result = {"type": "tool_result", "tool_use_id": key, "content": output}
            return emit("user", message={"content": [result | {"is_error": failed}]})
        item = {"id": key, "type": "mcp_tool_call", "server": "runeya", "tool": name}
        emit("item.started", item=(item := item | {"arguments": given}))
        result = {"content": [{"type": "text", "text": output}]}
        status = "failed" if failed else "completed"
        return emit("item.completed", item=item | {"result": result, "status": status})

    def usage(self, tokens, window):
        self.tokens, self.window = tokens, window

    def wait_for(self, path):
        deadline = time.monotonic() + 600
        while not os.path.exists(path) and time.monotonic() < deadline:
            time.sleep(0.02)

    def write(self, path, text):
        with open(path, "a") as file:
            file.write(text)

    def raw(self, line):
        print(line if isinstance(line, str) else json.dumps(line), flush=True)

    def spawn(self):
        """A grandchild in a session of its own, which ignores SIGTERM if we do."""
        if child := os.fork():
            os.waitpid(child, 0)
            return
        os.setsid()
        if grandchild := os.fork():
            record("children.jsonl", grandchild)
        else:
            linger()
        os._exit(0)

    def ignore_term(self):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)

    def hang(self):
        linger()

    def exit(self, code, stderr=""):
        sys.stderr.write(stderr)
        sys.exit(code)

    def fail(self, message, code=1):
        if CLAUDE:
            emit("assistant", message={"model": "<synthetic>", "content": [{"text": message}]})
            emit("result", subtype="success", is_error=True, result=message)
        else:
            emit("turn.failed", error={"message": message})
        sys.exit(code)

    def finish(self):
        if CLAUDE:
            models = {"stand-in": {"contextWindow": self.window}}
            return emit("result", subtype="success", is_error=False, modelUsage=models)
        info = {"last_token_usage": {"input_tokens": self.tokens}}
        info["model_context_window"] = self.window
        self.write(self.transcript, json.dumps({"payload": {"type": "token_count", "info": info}}))
        self.write(self.transcript, "\n")
        return emit("turn.completed", usage={"input_tokens": 10**9})


def main():
    prompt = sys.stdin.buffer.read().decode()
    call = {"tool": NAME, "argv": ARGV, "stdin": prompt, "env": dict(os.environ)}
    record("calls.jsonl", call | {"cwd": os.getcwd(), "pid": os.getpid()})
    steps, turn = choose(prompt), Turn()
    for step in steps:
        name, *arguments = ["say", step] if isinstance(step, str) else step
        getattr(turn, name)(*arguments)
    turn.finish()


main()
