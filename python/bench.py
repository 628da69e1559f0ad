"""Measure what an application pays for Client.record: PYTHONPATH=src python3 bench.py

A tight loop fills any buffer, and a drop is cheap, so each round has a new client with room for all
its calls, except where the full buffer is the subject. The time is the calling thread's CPU time.
"""

import logging
import socket
import statistics
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

from assay_monitor import Client


class Accept(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(202)
        self.end_headers()


def microseconds_a_call(port: int, rate: float, buffer_size: int) -> float:
    ids = [str(uuid.uuid4()) for _ in range(10_000)]
    question, answer = "q" * 200, "a" * 800
    with Client(f"http://127.0.0.1:{port}", rate, buffer_size=buffer_size) as client:
        began = time.thread_time()
        for key in ids:
            client.record(
                request_id=key, input=question, output=answer, context=["passage"], tags=["refunds"]
            )
        return (time.thread_time() - began) / len(ids) * 1e6


def main() -> None:
    logging.disable()
    with HTTPServer(("127.0.0.1", 0), Accept) as server, socket.socket() as closed:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        closed.bind(("127.0.0.1", 0))
        up, down = server.server_port, closed.getsockname()[1]
        for name, port, rate, buffer_size in [
            ("up/rate=0.05", up, 0.05, 10_000),
            ("up/rate=1", up, 1, 10_000),
            ("down/rate=1", down, 1, 10_000),
            ("down/full", down, 1, 1),
        ]:
            rounds = [microseconds_a_call(port, rate, buffer_size) for _ in range(7)]
            print(f"{name:14}{statistics.median(rounds):6.2f} µs a call")
        server.shutdown()


if __name__ == "__main__":
    main()
