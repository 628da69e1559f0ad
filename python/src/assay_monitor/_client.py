"""The client that applications call."""

import os
import weakref
from collections.abc import Sequence
from datetime import datetime
from typing import final
from urllib.parse import urlsplit

from ._buffer import EXIT_SECONDS, Buffer, Stats
from ._event import Input, snapshot
from ._sampling import sampled
from ._sender import Sender


@final
class Client:
    """Records events for the server at `url`. Make one for the whole application.

    It sends the share `sample_rate`, from 0 to 1, of the events. The server samples by the same rule,
    so the lower of the two rates holds; 1 leaves the choice to the server. `token` defaults to the
    variable ASSAY_TOKEN. At most `buffer_size` events wait to be sent.

    It is safe across threads, in async code and after a fork, and it flushes when the program exits.
    A wrong argument raises ValueError here; the server is not contacted.
    """

    def __init__(
        self, url: str, sample_rate: float, *, token: str | None = None, buffer_size: int = 10_000
    ) -> None:
        self._url = urlsplit(url)
        if self._url.scheme not in ("http", "https") or not self._url.hostname or self._url.port == 0:
            raise ValueError("url must look like http://127.0.0.1:8470")
        if self._url.username is not None:
            raise ValueError("url cannot hold credentials; pass token instead")
        if not 0 <= sample_rate <= 1:
            raise ValueError(f"sample_rate is {sample_rate}; it must be from 0 to 1, so 5% is 0.05")
        if buffer_size < 1:
            raise ValueError(f"buffer_size is {buffer_size}; it must be at least 1")
        self._token = (token or os.environ.get("ASSAY_TOKEN", "")).strip()
        # http.client would quote a bad header, token and all, in an error that ends in the log.
        if not (self._token.isascii() and self._token.isprintable()):
            raise ValueError("the token must be printable ASCII")
        self._rate = sample_rate
        self._capacity = buffer_size
        self._buffer = Buffer(Sender(self._url, self._token), buffer_size)
        _clients.add(self)

    def record(
        self,
        *,
        input: Input,
        output: str,
        request_id: str | None = None,
        model: str | None = None,
        context: Sequence[str] | None = None,
        latency_ms: float | None = None,
        tags: Sequence[str] | None = None,
        time: datetime | None = None,
        force: bool = False,
    ) -> None:
        """Queue one answered request if it is sampled or forced. This never waits for the network.

        `input` is text or a list of chat messages. `request_id` decides sampling, and the server
        scores each id once; without it a random one is used. `context` holds the retrieved passages.
        `time` defaults to now. `force` has the event sent and scored whatever the sample rates are.
        A value of the wrong type raises nothing: the event is dropped, counted and logged.
        """
        try:
            key = os.urandom(16).hex() if request_id in (None, "") else str(request_id)
            if not force and not sampled(key, self._rate):
                return self._buffer.skip()
            event = snapshot(key, input, output, model, context, latency_ms, tags, time, force)
        except Exception as error:
            return self._buffer.drop(f"record was given a wrong value: {error!r}")
        self._buffer.put(event)

    def flush(self, timeout: float = EXIT_SECONDS) -> bool:
        """Wait up to `timeout` seconds until the events recorded so far are sent or dropped.

        Returns False if time ran out; sending then goes on. `stats` says what was dropped.
        """
        return self._buffer.flush(timeout)

    def close(self, timeout: float = EXIT_SECONDS) -> bool:
        """Flush and stop. A server that cannot be reached is not waited for.

        Returns False if time ran out; the rest is then dropped. Calling it again is harmless.
        """
        return self._buffer.close(timeout)

    def stats(self) -> Stats:
        """Return this process's counts so far."""
        return self._buffer.stats()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


_clients: "weakref.WeakSet[Client]" = weakref.WeakSet()


def _after_fork() -> None:
    """Start with empty buffers: threads do not survive a fork, and the parent sends its own events."""
    for client in _clients:
        closed = client._buffer.closed
        client._buffer = Buffer(Sender(client._url, client._token), client._capacity)
        client._buffer.closed = closed


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
