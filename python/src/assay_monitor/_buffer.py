"""The bounded buffer of one process, and the thread that empties it."""

import atexit
import os
import sys
import threading
from collections import deque
from dataclasses import dataclass

from ._event import Event
from ._sender import Sender

BUFFER_CHARACTERS = 32 << 20
BATCH_EVENTS = 100
BATCH_CHARACTERS = 256 << 10  # in UTF-8 this stays under a proxy's usual limit of 1 MiB
LINGER_SECONDS = 1.0
EXIT_SECONDS = 2.0


@dataclass(frozen=True, kw_only=True)
class Stats:
    """A client's events in this process. Each recorded event is in exactly one field."""

    skipped: int = 0
    """Not in the sample."""
    pending: int = 0
    """In the buffer or on their way."""
    sent: int = 0
    """Acknowledged by the server."""
    dropped: int = 0
    """Met a wrong argument, a full buffer, a closed client, a refusal or an outage."""


class Buffer:
    """Holds events until its thread, which starts with the first of them, has sent them."""

    def __init__(self, sender: Sender, capacity: int) -> None:
        self._sender = sender
        self._pid = os.getpid()
        self._capacity = capacity
        self._enough = min(BATCH_EVENTS, capacity // 2)
        # Re-entrant, because a signal handler or a finaliser may record in the middle of a record.
        self._lock = threading.RLock()
        self._progress = threading.Condition(self._lock)
        self._wake = threading.Event()
        self._queue: deque[Event] = deque()
        self._size = self._skipped = self._pending = self._sent = self._dropped = self._settled = 0
        self._cause = ""  # of a drop that the thread has yet to log
        self._started = self._woken = self.closed = False

    def skip(self) -> None:
        """Count an event that is not in the sample."""
        with self._lock:
            self._skipped += 1

    def drop(self, cause: str) -> None:
        """Count a lost event. The thread logs it, since a log handler may block."""
        with self._lock:
            self._dropped += 1
            self._cause = cause
            self._start()

    def put(self, event: Event) -> None:
        """Queue an event, or drop it when there is no room."""
        with self._lock:
            if self.closed or self._pending >= self._capacity or self._size + event.size > BUFFER_CHARACTERS:
                return self.drop("the buffer is full")
            self._queue.append(event)
            self._size += event.size
            self._pending += 1
            self._start()
            if len(self._queue) >= self._enough or self._size >= BATCH_CHARACTERS:
                self._nudge()

    def flush(self, timeout: float) -> bool:
        """Wait for the events now pending, and say whether all were settled in time."""
        with self._lock:
            goal = self._settled + self._pending
            self._nudge()
            return self._progress.wait_for(lambda: self._settled >= goal, timeout)

    def close(self, timeout: float) -> bool:
        """Flush, drop what is left and let the thread end."""
        with self._lock:
            self.closed = True
            self._sender.closing.set()
            finished = self.flush(timeout)
            self._sender.stopped.set()
            self._queue.clear()
            self._settle(self._pending, 0, self._size)
            self._nudge()
        atexit.unregister(self._at_exit)
        if cause := self._cause if finished else "the client was closed before the server accepted them":
            self._sender.warn(cause)
        return finished

    def stats(self) -> Stats:
        """Return the counts so far."""
        with self._lock:
            return Stats(skipped=self._skipped, pending=self._pending, sent=self._sent, dropped=self._dropped)

    def _at_exit(self) -> None:
        # A forked child inherits this hook, but the events, and perhaps the lock, are its parent's.
        if os.getpid() == self._pid:
            self.close(EXIT_SECONDS)

    def _start(self) -> None:
        if self._started or self.closed:
            return
        self._started = True
        try:
            threading.Thread(target=self._run, name="assay-monitor", daemon=True).start()
        except RuntimeError:  # out of threads, or shutting down; the next event tries again
            self._started = False
            return
        atexit.register(self._at_exit)
        # A multiprocessing child leaves through os._exit, and runs only that module's own hooks.
        if util := sys.modules.get("multiprocessing.util"):
            util.Finalize(None, self._at_exit, exitpriority=0)

    def _nudge(self) -> None:
        if not self._woken:
            self._woken = True
            self._wake.set()

    def _run(self) -> None:
        while not self._sender.stopped.is_set() or self._queue:
            self._wake.wait(LINGER_SECONDS)
            with self._lock:
                self._wake.clear()
                self._woken = False
            while self._send_batch():
                pass

    def _send_batch(self) -> bool:
        batch: list[Event] = []
        size = 0
        with self._lock:
            cause, self._cause = self._cause, ""
            while self._queue and len(batch) < BATCH_EVENTS:
                if batch and size + self._queue[0].size > BATCH_CHARACTERS:
                    break
                batch.append(self._queue.popleft())
                size += batch[-1].size
        if cause:
            self._sender.warn(cause)
        if not batch:
            return False
        sent = self._sender.deliver(batch)
        with self._lock:
            if self._pending:  # else close ran out of time and has counted this batch
                self._settle(len(batch), sent, size)
        return True

    def _settle(self, events: int, sent: int, size: int) -> None:
        self._size -= size
        self._pending -= events
        self._settled += events
        self._sent += sent
        self._dropped += events - sent
        self._progress.notify_all()
