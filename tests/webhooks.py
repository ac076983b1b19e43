"""A server that takes webhooks."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class WebhookServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.posts, self.address = [], f"http://127.0.0.1:{self.server_port}/hook"
        self.is_down, self.refusals = False, 0
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        post = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if is_down := self.server.is_down:
            self.server.refusals += 1
        else:
            self.server.posts.append(post)
        self.send_response(503 if is_down else 200)
        self.end_headers()

    def log_message(self, *_):
        pass
