import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        batch = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], batch))
        status = self.server.answer(batch)
        if status == 202:
            self.server.events.extend(batch)
        self.send_response_only(status)
        self.send_header("Retry-After", self.server.retry_after)
        self.send_header("Location", "/sign-in")
        self.end_headers()


@pytest.fixture
def server():
    """A loopback server whose `answer` maps a batch to a status."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.requests, server.events, server.retry_after = [], [], ""
        server.answer = lambda batch: 202
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def closed_url():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"
