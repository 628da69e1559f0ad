import math
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone

import pytest

from assay_monitor import Client, Stats, _sender, sampled

PATIENCE = 30


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(_sender, "FIRST_PAUSE_SECONDS", 0.0001)


def record(client, n):
    for i in range(n):
        client.record(request_id=f"req-{i}", input="q", output="a")


def flushed(client):
    assert client.flush(PATIENCE)
    return client.stats()


def test_event_on_the_wire(server, monkeypatch):
    monkeypatch.setenv("ASSAY_TOKEN", "secret\n")
    plain = {"request_id": "r1", "output": "네", "model": "m", "latency_ms": 1.5, "force": True}
    messages, tags = [{"role": "user", "content": "환불"}], ["refunds"]
    with Client(server.url + "/assay/", 0) as client:
        client.record(
            **plain, input=messages, context=["p"], tags=tags, time=datetime.fromtimestamp(0, timezone.utc)
        )
        messages[0]["content"] = tags[0] = "changed afterwards"
        assert flushed(client) == Stats(sent=1)
    event = {
        **plain,
        "input": [{"role": "user", "content": "환불"}],
        "context": ["p"],
        "tags": ["refunds"],
        "time": "1970-01-01T00:00:00+00:00",
    }
    assert server.requests == [("/assay/v1/events", "Bearer secret", [event])]


@pytest.mark.parametrize(
    ("name", "given", "sent"),
    [
        ("tags", "refunds", ["refunds"]),
        ("request_id", uuid.UUID(int=0), "00000000-0000-0000-0000-000000000000"),
        ("request_id", 0, "0"),
        ("output", "half \ud83d", "half ?"),
        ("latency_ms", math.nan, None),
        ("input", [{"role": "assistant", "content": None}], [{"role": "assistant", "content": ""}]),
        (
            "input",
            [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "q"}]}],
            [{"role": "user", "content": "q"}],
        ),
    ],
)
def test_values_as_applications_have_them(server, name, given, sent):
    with Client(server.url, 1) as client:
        client.record(**{"input": "q", "output": "a", name: given})
        assert flushed(client) == Stats(sent=1)
    assert server.events[0].get(name) == sent


@pytest.mark.parametrize(
    "wrong", [{"output": None}, {"input": 7}, {"tags": [1]}, {"latency_ms": "slow"}, {"time": "noon"}]
)
def test_a_wrong_value_drops_only_its_event(server, caplog, wrong):
    with Client(server.url, 1) as client:
        client.record(**{"input": "q", "output": "a", **wrong})
        record(client, 2)
        assert flushed(client) == Stats(sent=2, dropped=1)
    assert "wrong value" in caplog.text


def test_concurrent_events_are_sampled_and_batched(server):
    with Client(server.url, 0.25) as client:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda _: client.record(input="no id", output="a"), range(4000)))
        stats = flushed(client)
    ids = {event["request_id"] for event in server.events}
    assert stats == Stats(sent=len(ids), skipped=4000 - len(ids))
    assert 800 < len(ids) < 1200
    assert all(sampled(key, 0.25) for key in ids)
    assert not any("force" in event for event in server.events)
    assert max(len(batch) for _, _, batch in server.requests) <= 100


def test_a_lone_event_leaves_without_a_flush(server):
    arrived = threading.Event()
    server.answer = lambda batch: arrived.set() or 202
    with Client(server.url, 1) as client:
        record(client, 1)
        assert arrived.wait(PATIENCE)


@pytest.mark.parametrize(
    ("statuses", "want"),
    [
        ([429, 503, 202], Stats(sent=1)),
        ([401], Stats(dropped=1)),
        ([302], Stats(dropped=1)),
        ([500] * 9, Stats(dropped=1)),
    ],
)
def test_retries(server, caplog, statuses, want):
    server.answer = lambda batch: statuses[len(server.requests) - 1]
    with Client(server.url, 1) as client:
        record(client, 1)
        assert flushed(client) == want
    assert len(server.requests) == len(statuses)
    assert (f"answered {statuses[0]}" in caplog.text) == bool(want.dropped)


def test_retry_after_is_honoured_up_to_a_cap(server, monkeypatch):
    monkeypatch.setattr(_sender, "LONGEST_PAUSE_SECONDS", 0.2)
    server.retry_after = "86400"
    server.answer = lambda batch: 429 if len(server.requests) == 1 else 202
    with Client(server.url, 1) as client:
        began = time.monotonic()
        record(client, 1)
        assert flushed(client) == Stats(sent=1)
        assert time.monotonic() - began >= 0.2


def test_a_refused_event_spares_its_batch(server):
    server.answer = lambda batch: 400 if any(e["request_id"] == "req-13" for e in batch) else 202
    with Client(server.url, 1) as client:
        record(client, 50)
        assert flushed(client) == Stats(sent=49, dropped=1)


@pytest.mark.parametrize(("buffer_size", "characters", "kept"), [(10, 1, 10), (10_000, 10 << 20, 3)])
def test_a_stalled_server_fills_only_the_buffer(server, buffer_size, characters, kept):
    release = threading.Event()
    server.answer = lambda batch: release.wait(PATIENCE) and 202
    client, output = Client(server.url, 1, buffer_size=buffer_size), "a" * characters
    for _ in range(50):
        client.record(input="q", output=output)
    assert client.stats() == Stats(pending=kept, dropped=50 - kept)
    assert not client.close(0.05)
    release.set()
    record(client, 1)
    for thread in threading.enumerate():
        if thread.name == "assay-monitor":
            thread.join(PATIENCE)
            assert not thread.is_alive()
    assert client.stats() == Stats(dropped=51)


def test_close_does_not_wait_for_a_server_that_is_down(closed_url, monkeypatch):
    monkeypatch.setattr(_sender, "FIRST_PAUSE_SECONDS", 30)
    client = Client(closed_url, 1)
    record(client, 1000)
    assert client.close(10)
    assert client.stats() == Stats(dropped=1000)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"url": "localhost:8470"}, "url must look like"),
        ({"url": "http://127.0.0.1:port"}, "Port"),
        ({"url": "http://me:secret@127.0.0.1"}, "pass token"),
        ({"sample_rate": 5}, "5% is 0.05"),
        ({"sample_rate": math.nan}, "sample_rate"),
        ({"buffer_size": 0}, "buffer_size"),
        ({"token": "two\nlines"}, "printable"),
    ],
)
def test_wrong_settings_are_refused(wrong, message):
    with pytest.raises(ValueError, match=message):
        Client(**{"url": "http://127.0.0.1", "sample_rate": 1, **wrong})
