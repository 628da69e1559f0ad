"""Whole programs, to see what happens at exit and after a fork."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import assay_monitor

forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")

PRELUDE = """
import multiprocessing, os, sys
from assay_monitor import Client, _buffer
_buffer.LINGER_SECONDS = 600  # so that only the exit hook can send
_buffer.EXIT_SECONDS = 30
client = Client(sys.argv[1], 1)
def record(key):
    client.record(request_id=key, input="q", output="a")
"""


def run(url, program):
    return subprocess.run(
        [sys.executable, "-c", PRELUDE + textwrap.dedent(program), url],
        env={**os.environ, "PYTHONPATH": str(Path(assay_monitor.__file__).parents[1])},
        capture_output=True,
        text=True,
        timeout=25,
        check=True,
    )


def ids(server):
    return sorted(event["request_id"] for event in server.events)


def test_flushes_at_exit(server):
    assert run(server.url, "record('last')").stderr == ""
    assert ids(server) == ["last"]


def test_exit_is_not_held_up_by_a_server_that_is_down(closed_url):
    assert "dropping events" in run(closed_url, "record('last')").stderr


@forks
def test_parent_and_child_each_send_their_own_events_once(server):
    program = """
        record("before")
        if os.fork() == 0:
            record("child")
            sys.exit()
        assert os.wait()[1] == 0
        record("after")
    """
    run(server.url, program)
    assert ids(server) == ["after", "before", "child"]


@forks
def test_a_fork_while_another_thread_holds_the_lock(server):
    program = """
        import threading
        record("before")
        held, forked = threading.Event(), threading.Event()
        def hold():
            with client._buffer._lock:
                held.set()
                forked.wait()
        threading.Thread(target=hold).start()
        held.wait()
        if os.fork() == 0:
            record("child")
            sys.exit()
        forked.set()
        assert os.wait()[1] == 0
    """
    run(server.url, program)
    assert ids(server) == ["before", "child"]


@forks
def test_a_multiprocessing_child_flushes(server):
    program = """
        record("parent")
        child = multiprocessing.get_context("fork").Process(target=record, args=("child",))
        child.start()
        child.join()
    """
    run(server.url, program)
    assert ids(server) == ["child", "parent"]
