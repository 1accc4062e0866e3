"""15,000 connections in 256 MiB, also for a user who has exhausted the pipe buffer quota."""
import os
import resource
import socket

import pytest
from harness import (
    HOST,
    LOOPCAT,
    MIB,
    PIPE,
    SANITIZED,
    assert_same,
    make_random_bytes,
    receive_bytes,
    reset_connection,
    run_in_thread,
    wait_until,
)
from streams import send_with_eof

CONNECTION_COUNT = 15_000
DATA = make_random_bytes(4 * MIB)
# Enlarges pipes until F_SETPIPE_SZ fails with EPERM (pipe-user-pages-soft), and keeps them open.
EXHAUST_PIPE_QUOTA_SCRIPT = """
import fcntl, os, sys
try:
    for _ in range(400):
        fcntl.fcntl(os.pipe()[0], fcntl.F_SETPIPE_SZ, 1 << 20)
    print("no limit", flush=True)
except PermissionError:
    print("exhausted", flush=True)
sys.stdin.read()
"""


@pytest.fixture(params=["current user", "user over pipe quota"])
def start_loopcat(request, env):
    if request.param == "current user":
        return env.start
    if os.geteuid() != 0:
        pytest.skip("switching to an unused user ID requires root")
    unused_id = 60_000 + os.getpid() % 5000
    user_options = {"user": unused_id, "group": unused_id, "extra_groups": [], "cwd": "/"}
    quota_holder = env.spawn("/usr/bin/python3", "-c", EXHAUST_PIPE_QUOTA_SCRIPT, stdin=PIPE, **user_options)
    if quota_holder.stdout.readline() != b"exhausted\n":
        pytest.skip("this kernel allows a user more than 400 MiB of pipes")
    # Execute through a descriptor: that user may lack search permission on the binary's directory.
    binary = env.open_file(LOOPCAT).fileno()
    return lambda *arguments, **options: env.spawn(
        f"/proc/self/fd/{binary}", *arguments, "--no-stats", pass_fds=[binary], **user_options, **options
    )


@pytest.fixture
def raised_descriptor_limit():
    original_limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    if original_limits[1] < CONNECTION_COUNT + 500:
        pytest.skip(f"the hard limit on descriptors is {original_limits[1]}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (original_limits[1], original_limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, original_limits)


def limit_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (256 * MIB, 256 * MIB))


@pytest.mark.skipif(SANITIZED, reason="sanitizers take memory of their own")
def test_many_connections_under_memory_limit(raised_descriptor_limit, env, start_loopcat):
    server = start_loopcat("serve-echo", "--threads=2", HOST, 0, preexec_fn=limit_memory).wait_until_listening()
    clients = []
    for index in range(CONNECTION_COUNT):
        # Distinct source addresses leave the ephemeral ports of 127.0.0.1 to concurrent tests.
        source = (f"127.1.{index // 250}.{index % 250 + 1}", 0)
        client = socket.create_connection((HOST, server.port), source_address=source)
        env.callback(reset_connection, client)
        client.sendall(b"%05d" % index)
        assert receive_bytes(client, 5) == b"%05d" % index
        clients.append(client)

    bulk = DATA[:100_000]
    for batch in (clients[:500], clients[-500:]):
        send_future = run_in_thread(lambda: [client.sendall(bulk) for client in batch])
        for client in batch:
            assert_same(receive_bytes(client, len(bulk)), bulk)
        send_future.result()
    assert server.get_status_field("VmHWM") < 64 * 1024
    wait_until(lambda: server.count_descriptors() < CONNECTION_COUNT + 100, "pipes to be released")


def test_stream_works_without_large_pipes(env, start_loopcat):
    process = start_loopcat("listen", HOST, 0, stdin=PIPE).wait_until_listening()
    peer = env.connect(process.port)
    received = run_in_thread(receive_bytes, peer)
    run_in_thread(send_with_eof, peer, DATA)
    assert_same(process.expect_exit(stdin=DATA[::-1]), DATA)
    assert_same(received.result(), DATA[::-1])
