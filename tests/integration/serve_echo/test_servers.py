"""Behaviour common to all servers, tested through serve-echo and discard."""
import random
import re
import resource
import signal
import socket

import pytest
from harness import (
    HOST,
    MIB,
    SANITIZED,
    assert_same,
    make_random_bytes,
    receive_bytes,
    reset_connection,
    run_in_thread,
    wait_until,
)
from hosts import Host
from streams import (
    assert_reset,
    get_error_lines,
    is_idle_for,
    is_running_after,
    send_eof,
    send_until_blocked,
    send_with_eof,
    wait_until_cpu_idle,
)

DATA = make_random_bytes(8 * MIB)
BUFFER_FILLING_DATA = DATA * 10
for_each_listening_command = pytest.mark.parametrize("command", ["serve-echo", "discard", "listen"])
for_each_thread_count = pytest.mark.parametrize("threads", ["--threads=1", "--threads=3"])


def is_echoed(sock, text=b"ping"):
    sock.sendall(text)
    return receive_bytes(sock, len(text)) == text


def is_served(env, port, source=HOST):
    try:
        return is_echoed(env.enter_context(socket.create_connection((HOST, port), source_address=(source, 0))))
    except (ConnectionResetError, BrokenPipeError):
        return False


def get_listen_addresses(process):
    return re.findall(r"Listening on (\S+) (\d+)\n", process.read_stderr())


@pytest.mark.parametrize("host", [HOST, "::1"])
@pytest.mark.parametrize("tuning", [[], ["--threads=1", "--io-ratio=1", "--busy-poll=0"], ["--io-ratio=100"]])
def test_concurrent_clients_receive_own_data(env, host, tuning):
    server = env.start("serve-echo", *tuning, host, 0).wait_until_listening()

    def check_echo(seed):
        rng = random.Random(seed)
        data = make_random_bytes(rng.choice([0, 1, 4096, 65537, 3 * MIB]), seed)
        with socket.create_connection((host, server.port)) as client:
            run_in_thread(send_with_eof, client, data)
            assert_same(receive_bytes(client), data)

    for client in [run_in_thread(check_echo, seed) for seed in range(20)]:
        client.result()
    assert not get_error_lines(server)


@pytest.mark.parametrize("host", [HOST, "::1"])
def test_discard_reads_everything_and_sends_nothing(env, host):
    server = env.start("discard", "-v", host, 0).wait_until_listening()
    client = env.connect(server.port, host)
    send_with_eof(client, DATA)
    assert receive_bytes(client) == b""
    peer = f"{host} {client.getsockname()[1]}"
    server.wait_for_stderr(f"Connection received on {peer}\n.*{peer} closed .* 8.0 MiB in, 0 B out")


@for_each_listening_command
def test_default_binds_ipv4_and_ipv6_on_same_port(env, command):
    server = Host(env).start(command, 0).wait_until_listening()
    assert sorted(get_listen_addresses(server)) == [("0.0.0.0", str(server.port)), ("::", str(server.port))]


@pytest.mark.parametrize("flag, address", [("-4", "0.0.0.0"), ("-6", "::")])
def test_family_option_binds_one_family(env, flag, address):
    assert get_listen_addresses(Host(env).start("discard", flag, 7000).wait_until_listening()) == [(address, "7000")]


def test_host_name_binds_every_address_and_port(env):
    host = Host(env)
    host.set_hosts_file("127.0.0.2 both\n::1 both\n")
    server = host.start("serve-echo", "both", "7000,7002-7003").wait_until_listening()
    expected = [(address, port) for address in ("127.0.0.2", "::1") for port in ("7000", "7002", "7003")]
    assert sorted(get_listen_addresses(server)) == expected
    assert host.start("connect", "-N", "::1", 7003).expect_exit() == b""


@pytest.mark.parametrize("arguments", [["serve-echo", "--quiet"], ["listen"]])
def test_startup_can_be_silent(env, arguments):
    port = env.reserve_closed_port()
    server = env.start(*arguments, HOST, port)
    wait_until(lambda: env.enter_context(socket.socket()).connect_ex((HOST, port)) == 0)
    assert is_running_after(server, 0.1) and not server.read_stderr()


def test_allow_resets_other_sources(env):
    port = env.start_server("serve-echo", "--allow", "127.0.1.0/24", "--allow", "127.0.2.2").port
    expected_by_source = {"127.0.0.1": False, "127.0.1.255": True, "127.0.2.2": True, "127.0.2.3": False}
    assert {source: is_served(env, port, source) for source in expected_by_source} == expected_by_source


def test_rejected_client_does_not_consume_single_accept(env):
    process = env.start_server("listen", "--allow", "127.0.0.2")
    assert not is_served(env, process.port)
    env.run("connect", "-s", "127.0.0.2", HOST, process.port, stdin=b"allowed")
    assert process.expect_exit() == b"allowed"


@for_each_listening_command
def test_port_in_use_exits_with_status_1(env, command):
    for port in (env.create_listener().getsockname()[1], env.start_server(command).port):
        assert re.search(f"{port}.*in use", env.expect_error(command, HOST, port, status=1))


def test_restart_rebinds_port_immediately(env):
    port = env.reserve_closed_port()
    for _ in range(2):
        server = env.start("serve-echo", HOST, port).wait_until_listening()
        client = env.connect(port)
        assert is_echoed(client)
        server.terminate()
        server.expect_exit()
        assert receive_bytes(client) == b""
        client.close()


@for_each_thread_count
def test_blocked_client_gets_back_pressure_without_loss(env, threads):
    server = env.start_server("serve-echo", threads)
    stalled_client = env.connect(server.port)
    sent = send_until_blocked(stalled_client, BUFFER_FILLING_DATA)
    send_eof(stalled_client)
    assert is_echoed(env.connect(server.port)) and wait_until_cpu_idle(server)
    assert SANITIZED or server.get_status_field("VmHWM") < 16 * 1024
    assert_same(receive_bytes(stalled_client), sent)


def test_data_queued_for_reset_client_does_not_leak(env):
    server = env.start_server("serve-echo", "--threads=1")
    stalled_client = env.connect(server.port)
    send_until_blocked(stalled_client, BUFFER_FILLING_DATA)
    reset_connection(stalled_client)
    client = env.connect(server.port)
    run_in_thread(send_with_eof, client, DATA[::-1])
    assert_same(receive_bytes(client), DATA[::-1])


@for_each_thread_count
@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGTERM])
def test_stop_signal_refuses_new_clients_and_flushes_queued_data(env, threads, stop_signal):
    server = env.start_server("serve-echo", threads, "--drain", "1m")
    idle, lagging_client = env.connect(server.port), env.connect(server.port)
    assert is_echoed(idle)
    sent = send_until_blocked(lagging_client, BUFFER_FILLING_DATA)
    send_eof(lagging_client)
    server.send_signal(stop_signal)
    assert receive_bytes(idle) == b""
    assert "refused" in env.expect_error("connect", HOST, server.port, status=1)
    assert_same(receive_bytes(lagging_client), sent)
    server.expect_exit()


@for_each_thread_count
@pytest.mark.parametrize("drain, status", [("100ms", 0), ("1h", -signal.SIGINT)])
def test_drain_timeout_or_second_signal_resets_connections(env, threads, drain, status):
    server = env.start_server("serve-echo", threads, "--drain", drain)
    idle, stalled_client = env.connect(server.port), env.connect(server.port)
    send_until_blocked(stalled_client, BUFFER_FILLING_DATA)
    server.terminate()
    assert receive_bytes(idle) == b""
    if status:
        server.send_signal(signal.SIGINT)
    server.expect_exit(status)
    assert_reset(stalled_client)


@for_each_thread_count
def test_emfile_pauses_accepting_and_recovers(env, threads):
    server = env.start_server(
        "serve-echo", threads, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (24, 64))
    )
    assert resource.prlimit(server.pid, resource.RLIMIT_NOFILE) == (64, 64)
    first = env.connect(server.port)
    run_in_thread(first.sendall, DATA)
    assert_same(receive_bytes(first, len(DATA)), DATA)
    *clients, last = [env.connect(server.port) for _ in range(80)]
    server.wait_for_stderr("Too many open files")
    last.sendall(b"waiting")
    assert wait_until_cpu_idle(server) and is_echoed(first) and is_idle_for(last, 0)
    for client in clients:
        client.close()
    assert receive_bytes(last, 7) == b"waiting"
    assert len(get_error_lines(server)) == 1


def test_max_connections_slot_is_released_on_close(env):
    port = env.start_server("serve-echo", "--max-connections", 2, "--backlog", 8).port
    first, second = env.connect(port), env.connect(port)
    assert is_echoed(first) and is_echoed(second) and not is_served(env, port)
    first.close()
    wait_until(lambda: is_served(env, port))


def test_idle_timeout_is_per_connection(env):
    port = env.start_server("serve-echo", "--idle-timeout", 1).port
    busy, idle = env.connect(port), env.connect(port)
    wait_until(lambda: is_echoed(busy) and not is_idle_for(idle, 0))
    assert_reset(idle)
    assert is_echoed(busy)
