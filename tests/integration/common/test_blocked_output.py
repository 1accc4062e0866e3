"""A log, hex dump or certificate file that blocks must not block an event loop or signal handling."""
import os
import re
import select
import signal
from pathlib import Path

import pytest
from harness import HOST, MIB, TIMEOUT_SECONDS, receive_bytes, reset_connection, run_in_thread, wait_until
from streams import assert_reset, fill_pipe, is_running_after, open_fifo, open_stream_pair, send_eof, send_until_blocked


def assert_exits_on_sigterm(process):
    process.terminate()
    process.expect_exit(-signal.SIGTERM)


def wait_until_sigterm_unblocked(process):
    """Waits until a thread has SIGUSR2 blocked and SIGTERM unblocked, as loopcat sets them around a blocking call."""

    def is_signal_unblocked(thread):
        blocked = int(re.search(r"SigBlk:\s+(\w+)", thread.read_text())[1], 16)
        return blocked >> (signal.SIGUSR2 - 1) & 1 and not blocked >> (signal.SIGTERM - 1) & 1

    wait_until(
        lambda: any(map(is_signal_unblocked, Path(f"/proc/{process.pid}/task").glob("*/status"))),
        "SIGTERM to be unblocked",
    )


@pytest.mark.parametrize(
    "arguments", [["--hex-dump", "fifo"], ["--tls", "--cert", "fifo"]], ids=["dump", "certificate"]
)
def test_sigterm_interrupts_blocked_fifo_open(env, arguments):
    os.mkfifo(env.directory / "fifo")
    process = env.start("listen", *arguments, HOST, 0)
    wait_until_sigterm_unblocked(process)
    assert_exits_on_sigterm(process)


def test_sigterm_interrupts_blocked_hex_dump(env):
    _, writer = open_fifo(env, "dump")
    process, peer = env.start_client("connect", "--hex-dump", "dump", stdin=env.open_input(bytes(MIB)))
    wait_until(lambda: not select.select([], [writer], [], 0)[1], "a full pipe")
    assert_exits_on_sigterm(process)
    assert_reset(peer)


def start_with_unread_log(env, kind, *arguments):
    """Returns a server whose stderr is no longer read, and the reader and writer of that stderr."""
    reader, writer = open_stream_pair(env, kind, "log")
    server = env.start(*arguments, HOST, 0, stderr=writer)
    log = env.enter_context(open(reader.fileno(), "rb", closefd=False))
    server.port = int(log.readline().split()[-1])
    return server, log, writer


@pytest.mark.parametrize("kind", ["pipe", "fifo", "socket", "terminal"])
def test_blocked_log_does_not_block_server_or_exit(env, kind):
    server, _, _ = start_with_unread_log(env, kind, "serve-echo", "-v", "--threads", 2)
    for _ in range(1000):
        client = env.connect(server.port)
        client.sendall(b"x")
        assert receive_bytes(client, 1) == b"x"
        reset_connection(client)
    server.terminate()
    server.expect_exit()


def test_dropped_log_lines_are_counted(env):
    server, log, writer = start_with_unread_log(env, "pipe", "listen", "-k", "--lines")
    fill_pipe(writer)
    # Each connection produces one log line of about 900 bytes.
    connection_count = 2000
    for _ in range(connection_count):
        client = env.connect(server.port)
        client.sendall(b"\n" + bytes(200))
        assert server.stdout.read(1) == b"\n"
        reset_connection(client)
    wait_until(lambda: env.get_stats(server)["connections_open"] == 0, "the connections to close")
    logged_count = 0
    while not (dropped := re.search(rb"dropped (\d+) log lines", line := log.readline())):
        logged_count += b"partial line" in line
    assert logged_count + int(dropped[1]) == connection_count


def test_final_error_write_to_full_stderr_times_out(env):
    _, writer = open_stream_pair(env, "pipe", "log")
    fill_pipe(writer)
    env.start("serve-echo", HOST, env.create_listener().getsockname()[1], stderr=writer).expect_exit(1)


@pytest.mark.parametrize("dump", ["-", "log"])
def test_blocked_hex_dump_applies_back_pressure_without_loss(env, dump):
    reader, writer = open_fifo(env, "log")
    options = {"stdout": env.open_file("out", "wb")} | ({"stderr": writer} if dump == "-" else {})
    process, peer = env.start_client("connect", "-w1", "--hex-dump", dump, **options)
    wait_until(lambda: env.start("stats", process.pid).wait() == 0 or peer.send(b"x") < 0, "stats to respond")
    send_until_blocked(peer, bytes(64 * MIB))
    assert env.get_stats(process)["loops"][0]["stalled_seconds"] == 0 and is_running_after(process, 1.2)
    writer.close()
    send_eof(peer)
    dumped = run_in_thread(lambda: sum(map(int, re.findall(rb"received (\d+) bytes", reader.readall()))))
    assert process.wait(TIMEOUT_SECONDS) == 0
    assert dumped.result() == (env.directory / "out").stat().st_size


def test_hex_dump_write_error_resets_sender(env):
    server = env.start_server("listen", "-k", "--hex-dump", "/dev/full")
    env.run("connect", HOST, server.port, stdin=b"data", status=3)
    server.expect_exit(4)


def test_blocked_hex_dump_does_not_delay_exit_after_reset(env):
    _, writer = open_stream_pair(env, "pipe", "log")
    fill_pipe(writer)
    process, peer = env.start_client("connect", "--hex-dump", "-", stderr=writer)
    peer.sendall(b"hi")
    reset_connection(peer)
    assert process.expect_exit(3) == b"hi"


def test_scan_result_is_not_dropped_on_full_stderr(env):
    reader, writer = open_stream_pair(env, "pipe", "log")
    fill_pipe(writer)
    process = env.start("connect", "-zv", HOST, env.create_listener().getsockname()[1], stderr=writer)
    writer.close()
    assert is_running_after(process, 2.5)
    assert reader.readall().endswith(b"succeeded!\n")
    process.expect_exit()
