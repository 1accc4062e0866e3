"""Servers and clients under thread, CPU and descriptor limits."""
import re
import resource

import pytest
from harness import HOST, PIPE, SANITIZED, receive_bytes
from hosts import Host
from streams import fill_pipe, open_fifo, send_with_eof


@pytest.mark.skipif(SANITIZED, reason="sanitizers start threads of their own")
def test_thread_creation_failure_exits_with_status_1_before_listening(env):
    server = env.start_with_fault("clone,clone3:error=EAGAIN:when=3+", "serve-echo", "--threads", 4, HOST, 0)
    server.expect_exit(1)
    assert "--threads" in server.read_stderr() and "Listening" not in server.read_stderr()


def test_default_thread_count_respects_cpu_quota(env):
    host = Host(env)
    host.run(
        "mount -t tmpfs none /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir cpu; echo 50000 100000 > cpu.max;"
        "echo 50000 > cpu/cpu.cfs_quota_us; echo 100000 > cpu/cpu.cfs_period_us"
    )
    server = host.start("serve-echo", HOST, 0).wait_until_listening()
    assert [loop["name"] for loop in env.get_stats(server)["loops"]] == ["main"]


@pytest.mark.parametrize("limit", [40, 41, 42, 43])
@pytest.mark.parametrize(
    "command",
    [
        "listen -k --exec cat {host} 0",
        "relay --threads 1 {host}:0 {host}:{port}",
        "relay --threads 2 {host}:0 {host}:{port}",
        "relay --threads 1 {host}:0 localhost:{port}",
    ],
)
def test_clients_wait_in_backlog_on_emfile(env, command, limit):
    arguments = command.format(host=HOST, port=env.start_server("serve-echo").port).split()
    server = env.start(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)))
    server.wait_until_listening()
    clients = [env.connect(server.port) for _ in range(40)]
    server.wait_for_stderr("Too many open files")
    for client in clients:
        send_with_eof(client, b"ping")
    assert [receive_bytes(client) for client in clients] == [b"ping"] * len(clients)


@pytest.mark.skipif(SANITIZED, reason="sanitizers start threads of their own")
def test_log_without_thread_is_written_and_does_not_block(env):
    reader, writer = open_fifo(env, "log")
    arguments = "clone,clone3:error=EAGAIN", "discard", "--threads", 1, HOST
    env.start_with_fault(*arguments, 0, stderr=writer)
    port = int(reader.readline().split()[-1])
    fill_pipe(writer)
    env.start_with_fault(*arguments, port, stderr=writer).expect_exit(1)


@pytest.mark.parametrize("limit", range(5, 13))
def test_low_descriptor_limit_succeeds_or_reports_emfile(env, limit):
    port = env.start_server("serve-echo").port
    process = env.start(
        "connect", HOST, port, stdin=PIPE, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
    )
    output, _ = process.communicate(b"hello")
    if process.returncode == 0:
        assert output == b"hello"
    else:
        assert re.fullmatch(r"loopcat: .*Too many open files.*\n", process.read_stderr())
