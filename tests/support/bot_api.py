"""A Telegram Bot API server on loopback, with the limits and errors that its docs give."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .waiting import until

TOKEN = "4242:AAH-a-token-for-the-tests"
ME = 77


class Refusal(Exception):
    pass


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        _, bot, method = self.path.split("/")
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            if bot != f"bot{TOKEN}":
                raise Refusal(401, "Unauthorized")
            status, answer = 200, {"ok": True, "result": self.server.answer(method, body)}
        except Refusal as refusal:
            status, description, *parameters = refusal.args
            answer = {"ok": False, "error_code": status, "description": description}
            answer |= {"parameters": parameters[0]} if parameters else {}
        with suppress(OSError):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


class BotApi(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pending, self.sent, self.calls, self.refusals = [], [], [], {}
        self.next_id, self.polls, self.read = 500, 0, 0
        self.confirms = True  # off, it is as if each confirming request were lost
        self.changed = threading.Condition()

    def answer(self, method, body):
        with self.changed:
            self.calls.append((method, body))
            if self.refusals.get(method):
                raise Refusal(*self.refusals[method].pop(0))
            if method == "getUpdates":
                return self._updates(body)
            return self._send(body) if method == "sendMessage" else True

    def _updates(self, body):
        def due():
            return [u for u in self.pending if u["update_id"] >= body.get("offset", 0)]

        self.pending = due() if self.confirms else self.pending
        mine = self.end_poll()
        self.changed.wait_for(lambda: due() or self.polls != mine, body.get("timeout", 0))
        if self.polls != mine:
            raise Refusal(409, "Conflict: terminated by other getUpdates request")
        return due()[:100]

    def _send(self, body):
        length = len(body["text"].encode("utf-16-le")) // 2
        if not body["text"].strip() or length > 4096:
            raise Refusal(400, "Bad Request: message is empty or too long")
        if any(each["offset"] + each["length"] > length for each in body["entities"]):
            raise Refusal(400, "Bad Request: can't parse entities")
        for [button] in body.get("reply_markup", {}).get("inline_keyboard", []):
            if not 1 <= len(button["callback_data"].encode()) <= 64:
                raise Refusal(400, "Bad Request: BUTTON_DATA_INVALID")
        self.sent.append(body | {"chat": {"id": int(body["chat_id"])}})
        return self.sent[-1]

    def end_poll(self):
        """As another listener's poll does."""
        with self.changed:
            self.polls += 1
            self.changed.notify_all()
            return self.polls

    def push(self, **update):
        with self.changed:
            self.next_id += 1
            self.pending.append({"update_id": self.next_id, **update})
            self.changed.notify_all()

    def write(self, text, chat=ME, user=ME, **more):
        sender = {"id": user, "is_bot": False, "first_name": "Tester"}
        self.push(message={"chat": {"id": chat}, "from": sender, "text": text, **more})

    def press(self, message, row, user=ME):
        data = message["reply_markup"]["inline_keyboard"][row][0]["callback_data"]
        self.push(
            callback_query={"id": "1", "from": {"id": user}, "message": message, "data": data}
        )

    def reply(self):
        """Wait for the next message that the bot sends."""
        message = until(lambda: self.sent[self.read :])[0]
        self.read += 1
        return message


@contextmanager
def bot_api():
    with BotApi() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server
        finally:
            server.shutdown()
            server.end_poll()
