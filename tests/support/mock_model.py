"""A model's service on loopback, for the real `claude` and `codex`.

    model.will(Tools(claude=[("Write", {...})], codex="text(await tools.…)"), "It is done.")

Each request gets the next step: a text to say, or tools to call.
"""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS = 4321


@dataclass
class Tools:
    claude: list  # of (name, input)
    codex: str = ""  # JavaScript, through which its models call tools


@dataclass
class Asked:
    tool: str
    text: str  # the request's body


class MockModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps, self.asked, self.count = [], [], 0
        self._thread = threading.Thread(target=self.serve_forever, args=(0.05,))

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self._thread.join()
        self.server_close()

    def will(self, *steps):
        self.steps, self.asked = list(steps), []


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body, model = self.rfile.read(int(self.headers["Content-Length"])).decode(), self.server
        tool = {"/v1/messages": "claude", "/v1/responses": "codex"}.get(self.path.split("?")[0])
        if not tool:
            self.send_error(404)
            return
        model.asked.append(Asked(tool, body))
        model.count += 1
        step = model.steps.pop(0) if model.steps else "The mock has no step left."
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        getattr(self, f"_{tool}")(step, f"id_{model.count}", json.loads(body)["model"])

    def _emit(self, kind, **fields):
        self.wfile.write(
            f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()
        )

    def _claude(self, step, key, model):
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 1}
        message = {"id": key, "type": "message", "role": "assistant", "model": model}
        self._emit("message_start", message=message | {"content": [], "usage": usage})
        if isinstance(step, str):
            pieces = [{"type": "text_delta", "text": text} for text in (step[:3], step[3:])]
            blocks = [({"type": "text", "text": ""}, pieces)]
        else:
            blocks = [
                (
                    {"type": "tool_use", "id": f"{key}_{at}", "name": name, "input": {}},
                    [{"type": "input_json_delta", "partial_json": json.dumps(given)}],
                )
                for at, (name, given) in enumerate(step.claude)
            ]
        for index, (block, deltas) in enumerate(blocks):
            self._emit("content_block_start", index=index, content_block=block)
            for delta in deltas:
                self._emit("content_block_delta", index=index, delta=delta)
            self._emit("content_block_stop", index=index)
        reason = "end_turn" if isinstance(step, str) else "tool_use"
        self._emit("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": 2})
        self._emit("message_stop")

    def _codex(self, step, key, _):
        if isinstance(step, str):
            content = [{"type": "output_text", "text": step}]
            item = {"type": "message", "role": "assistant", "id": key, "content": content}
        else:
            item = {"type": "custom_tool_call", "call_id": key, "name": "exec", "input": step.codex}
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 1, "total_tokens": INPUT_TOKENS + 1}
        self._emit("response.created", response={"id": key})
        self._emit("response.output_item.done", item=item)
        self._emit("response.completed", response={"id": key, "usage": usage})
