"""Posting batches, with retries."""

import http.client
import logging
import random
import ssl
import threading
import time
from collections.abc import Sequence
from contextlib import closing
from urllib.parse import SplitResult

from ._event import Event, encode

ATTEMPTS = 9  # the pauses between them add up to about a minute
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 30.0
REQUEST_TIMEOUT_SECONDS = 10.0


class Refusal(Exception):
    """An answer other than success."""

    def __init__(self, response: http.client.HTTPResponse, body: bytes) -> None:
        super().__init__(f"the server answered {response.status}: {body.decode('utf-8', 'replace').strip()}")
        self.status = response.status
        seconds = response.getheader("Retry-After", "")
        self.retry_after = float(seconds) if seconds.isdecimal() else 0.0


class Sender:
    """Delivers batches for one background thread."""

    def __init__(self, url: SplitResult, token: str) -> None:
        self.closing = threading.Event()
        self.stopped = threading.Event()  # once set, nothing more is posted
        self._url = url
        self._headers = {"Content-Type": "application/json"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self._tls: ssl.SSLContext | None = None
        self._warned = float("-inf")
        # The application may have seeded the shared generator and count on its sequence.
        self._jitter = random.SystemRandom()

    def deliver(self, batch: Sequence[Event]) -> int:
        """Return how many events of the batch the server acknowledged."""
        if self.stopped.is_set():
            return 0
        try:
            self._retry(encode(batch))
        except Exception as error:
            if isinstance(error, Refusal) and error.status in (400, 413):
                # One bad or huge event must not take its neighbours with it.
                if half := len(batch) // 2:
                    return self.deliver(batch[:half]) + self.deliver(batch[half:])
            elif self.closing.is_set():
                self.stopped.set()
            self.warn(str(error))
            return 0
        return len(batch)

    def warn(self, cause: str) -> None:
        """Log why events are dropped, at most once a minute."""
        if time.monotonic() - self._warned >= 60:
            self._warned = time.monotonic()
            logging.getLogger("assay_monitor").warning("assay monitor is dropping events: %s", cause)

    def _retry(self, body: bytes) -> None:
        # Sending a body twice is safe: the server scores an id once.
        for attempt in range(ATTEMPTS - 1):
            last_call = self.closing.is_set()
            pause = min(FIRST_PAUSE_SECONDS * 2**attempt, LONGEST_PAUSE_SECONDS)
            pause *= self._jitter.uniform(0.5, 1)
            try:
                return self._post(body)
            except Refusal as refusal:
                if refusal.status not in (408, 429) and refusal.status < 500:
                    raise
                pause = max(pause, min(refusal.retry_after, LONGEST_PAUSE_SECONDS))
            except (OSError, http.client.HTTPException):
                if last_call:
                    raise
            (self.stopped if last_call else self.closing).wait(pause)
            if self.stopped.is_set():
                raise TimeoutError("the client was closed before the server accepted them")
        return self._post(body)

    def _post(self, body: bytes) -> None:
        # Unlike urllib, http.client follows no redirect to a sign-in page, and makes no
        # proxy look-up, which on macOS crashes a forked process.
        with closing(self._connect()) as connection:
            connection.request("POST", self._url.path.rstrip("/") + "/v1/events", body, self._headers)
            with connection.getresponse() as response:
                text = response.read(512)
                if response.status // 100 != 2:
                    raise Refusal(response, text)

    def _connect(self) -> http.client.HTTPConnection:
        if self._url.scheme == "http":
            return http.client.HTTPConnection(self._url.netloc, timeout=REQUEST_TIMEOUT_SECONDS)
        self._tls = self._tls or ssl.create_default_context()
        return http.client.HTTPSConnection(
            self._url.netloc, timeout=REQUEST_TIMEOUT_SECONDS, context=self._tls
        )
