"""The output of `loopcat stats`."""
import contextlib
import fcntl
import json
import os
import pty
import re
import resource
import signal
import socket
import struct
import termios
from pathlib import Path

import pytest
from harness import HOST, MIB, PIPE, assert_same, make_random_bytes, receive_bytes, wait_until

COUNTER_KEYS = ("connections_open", "connections_total", "bytes_in", "bytes_out")


def query_stats(env, process, *arguments):
    return json.loads(env.run("stats", "--json", *arguments, process.pid))


def wait_for_table(env, process, pattern):
    return wait_until(lambda: re.search(pattern, env.run("stats", process.pid).decode()), pattern)


def block_next_read(env, server, loop_name):
    """Blocks the thread of `loop_name` in its next recv(), until the returned strace process is killed."""

    def find_thread_id():
        tasks = Path(f"/proc/{server.pid}/task").iterdir()
        return next((task.name for task in tasks if (task / "comm").read_text().strip() == loop_name), None)

    # A worker sets its thread name after it has started. The main loop's thread keeps the name of the process.
    thread_id = server.pid if loop_name == "main" else wait_until(find_thread_id, f"the thread {loop_name}")
    tracer = env.spawn("strace", "-p", thread_id, "-e", "trace=recvfrom", "-e", "inject=recvfrom:delay_enter=100s")
    wait_until(lambda: "attach" in tracer.read_stderr(), "strace to attach")
    if "attached" not in tracer.read_stderr():
        pytest.skip(f"cannot trace the server: {tracer.read_stderr()}")
    return tracer


def test_counters_are_exact_with_zero_copy_and_exclude_queries(env):
    server = env.start_server("serve-echo", "--threads", 2)
    data = make_random_bytes(20 * MIB + 3)
    assert_same(env.run("connect", HOST, server.port, stdin=data), data)
    env.connect(server.port)
    expected = [1, 2, len(data), len(data)]
    wait_until(lambda: [query_stats(env, server)["connections_open"]] == expected[:1])
    stats = query_stats(env, server)
    assert [stats[key] for key in COUNTER_KEYS] == expected
    assert [sum(loop[key] for loop in stats["loops"]) for key in COUNTER_KEYS] == expected
    assert [loop["name"] for loop in stats["loops"]] == ["boss", "worker-1", "worker-2"]
    assert (stats["pid"], stats["command"], stats["listening"]) == (server.pid, "serve-echo", [f"{HOST}:{server.port}"])
    # The transfer has finished, so the current rate is 0, unlike an average since startup.
    assert stats["bytes_in_per_second"] == 0


@pytest.mark.parametrize("threads, name", [(1, "main"), (2, "worker-1")])
def test_blocked_loop_is_reported_as_stalled(env, threads, name):
    server = env.start_server("serve-echo", "--threads", threads)
    tracer, client = block_next_read(env, server, name), env.connect(server.port)
    client.sendall(b"freed")
    wait_for_table(env, server, rf"{name} is stalled: blocked in the (io|tasks) phase for \d")
    stats = [query_stats(env, server, "--connections") for _ in range(2)]
    earlier, later = (next(loop for loop in sample["loops"] if loop["name"] == name) for sample in stats)
    assert 0.1 <= earlier["stalled_seconds"] < later["stalled_seconds"] == later["turn_max_seconds"]
    assert later["busy_share"] == pytest.approx(1) and later["turns"] == earlier["turns"]
    assert stats[1]["silent_loops"] == [loop["name"] for loop in stats[1]["loops"] if loop["connections_open"]]

    server.send_signal(signal.SIGUSR1)
    for _ in range(2):
        assert f"{name} did not respond".encode() in env.run("stats", "--connections", server.pid)
    server.wait_for_stderr(f"{name} is stalled")
    tracer.kill()
    assert receive_bytes(client, 5) == b"freed"
    after = query_stats(env, server)
    assert after["stalls"] >= 1 and not any("is stalled" in warning for warning in after["warnings"])


def test_slow_reader_is_reported_and_listed_first(env):
    server = env.start_server("serve-echo", "--threads", 1)
    env.connect(server.port)
    slow_client = env.connect(server.port)
    slow_client.setblocking(False)

    def send_until_reported():
        with contextlib.suppress(BlockingIOError):
            while slow_client.send(bytes(MIB)):
                pass
        return "main is waiting on 1 slow reader" in " ".join(query_stats(env, server)["warnings"])

    wait_until(send_until_reported)
    first, second = query_stats(env, server, "--connections")["connections"]
    assert first["peer"] == f"{HOST}:{slow_client.getsockname()[1]}"
    assert first["queued_bytes"] == first["bytes_in"] - first["bytes_out"] > 0 == second["queued_bytes"]
    assert first["round_trip_seconds"] > 0


def test_connections_lists_each_peer_once(env):
    server = env.start_server("discard", "--threads", 2)
    peers = sorted(f"{HOST}:{env.connect(server.port).getsockname()[1]}" for _ in range(900))
    wait_until(lambda: query_stats(env, server)["connections_open"] == len(peers))
    table = env.run("stats", "--connections").decode()
    assert sorted(re.findall(rf"(?m)^{HOST}:\d+", table)) == peers
    assert max(map(len, table.splitlines())) < 80


def test_server_responds_during_emfile(env):
    server = env.start_server("discard", "--threads", 1)
    resource.prlimit(server.pid, resource.RLIMIT_NOFILE, (40, 40))
    for _ in range(50):
        env.connect(server.port)
    server.wait_for_stderr("cannot accept")
    for _ in range(2):
        wait_for_table(env, server, "Accepts are failing")


def test_watch_appends_to_pipe_until_reader_or_process_exits(env):
    server = env.start_server("discard")
    text = env.run("stats", "--watch", "--interval", "20ms", "--count", 3)
    assert text.count(b"discard  pid") == 3 and b"\x1b" not in text
    pipe_watcher, process_watcher = (
        env.start("stats", "--json", "--watch", "--interval", "20ms", server.pid) for _ in range(2)
    )
    times = [json.loads(pipe_watcher.stdout.readline())["uptime_seconds"] for _ in range(3)]
    assert times == sorted(set(times))
    pipe_watcher.stdout.close()
    assert pipe_watcher.wait() in (0, -signal.SIGPIPE)
    process_watcher.stdout.readline()
    server.terminate()
    process_watcher.expect_exit(1)
    assert f"process {server.pid} has exited" in process_watcher.read_stderr()


@pytest.mark.parametrize("columns, rows, no_color", [(80, 12, ""), (160, 40, "1"), (30, 4, "")])
def test_watch_fits_terminal_size(env, columns, rows, no_color):
    env.start_server("serve-echo", "--threads", 16)
    master, slave = pty.openpty()
    env.callback(os.close, master)
    fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
    variables = {"TERM": "xterm", "NO_COLOR": no_color}
    watcher = env.start("stats", "--watch", "--interval", "20ms", "--count", 3, stdout=slave, variables=variables)
    os.close(slave)
    output = b""
    with contextlib.suppress(OSError):
        while chunk := os.read(master, MIB):
            output += chunk
    watcher.expect_exit()
    frames = output.decode().split("\x1b[H")[1:]
    assert len(frames) == 3 and ("\x1b[0m" in frames[2]) == (not no_color)
    lines = re.sub(r"\x1b\[\d*[mKJ]", "", frames[2]).splitlines()
    assert len(lines) < rows and max(map(len, lines)) < columns
    assert ("▁▁▁" in frames[2]) == (rows > 4)


@pytest.mark.parametrize("arguments", [[], ["--no-stats"]])
def test_sigusr1_prints_table_right_after_startup(env, arguments):
    client, peer = env.start_client("connect", *arguments, stdin=PIPE)
    client.send_signal(signal.SIGUSR1)
    client.wait_for_stderr(rf"connect  pid {client.pid} (.*\n)+main ")
    peer.sendall(b"still here")
    peer.shutdown(socket.SHUT_WR)
    assert client.expect_exit() == b"still here"


@pytest.mark.parametrize(
    "line, expected_error",
    [
        ("--json --prometheus", "--json"),
        ("--count 2", "--watch"),
        ("--watch --interval 0", "--interval"),
        ("nginx", "not a process id"),
        ("1 2", "too many"),
    ],
)
def test_invalid_options_exit_with_status_2(env, line, expected_error):
    assert expected_error in env.expect_error("stats", *line.split(), status=2)


def test_write_error_exits_with_status_4(env):
    env.start_server("discard")
    assert "stdout" in env.expect_error("stats", status=4, stdout=env.open_file("/dev/full", "wb"))
