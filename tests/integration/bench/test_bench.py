"""The bench command."""
import itertools
import json
import re
import socket
import time

import pytest
from harness import HOST, receive_bytes, reset_connection, run_in_thread, wait_until
from hosts import Host

SHORT_DURATION_OPTIONS = ["--duration", "300ms"]


def run_bench(env, *arguments, status=0):
    return json.loads(env.run("bench", "--json", *SHORT_DURATION_OPTIONS, *arguments, status=status))


def echo_until_eof(peer, transform=lambda data: data):
    while data := peer.recv(65536):
        peer.sendall(transform(data))


@pytest.mark.parametrize("mode, command", [("roundtrip", "serve-echo"), ("stream", "serve-echo"), ("sink", "discard")])
def test_counts_match_server_stats(env, mode, command):
    server = env.start_server(command)
    result = run_bench(env, "--mode", mode, "--connections", 100, "--size", "1k", HOST, server.port)
    assert result["bytes_sent"] > 0 and result["errors"] == 0 and result["seconds"] >= 0.3
    assert result["bytes_received"] == result["round_trips"] * 1024 == (0 if mode == "sink" else result["bytes_sent"])

    def get_counters():
        report = json.loads(env.run("stats", "--json", server.pid))
        return report["connections_total"], report["bytes_in"], report["bytes_out"]

    wait_until(lambda: get_counters() == (100, result["bytes_sent"], result["bytes_received"]), "the server's counters")


@pytest.mark.parametrize("mode", ["roundtrip", "stream"])
@pytest.mark.parametrize("transport", ["tls", "udp", "unix"])
def test_runs_over_each_transport(env, transport, mode):
    if transport == "unix":
        env.start("serve-echo", *(target := ["-U", "echo.sock"])).wait_until_listening()
    else:
        options = ["--tls", "--insecure"] if transport == "tls" else ["-u"]
        target = [*options, HOST, env.start_server("serve-echo", options[0]).port]
    result = run_bench(env, "--mode", mode, "--connections", 2, *target)
    latency = result["latency_seconds"]
    assert result["round_trips"] > 0 and 0 < latency["p50"] <= latency["p99"] <= latency["p999"] <= latency["max"]


def test_histogram_counts_every_round_trip(env):
    text = env.run("bench", *SHORT_DURATION_OPTIONS, HOST, env.start_server("serve-echo").port).decode()
    assert re.search(r"latency +p50 .* p99 .* p99.9 .* max ", text)
    rows = re.findall(r"up to +\S+ \S+ +(\d+) ", text)
    assert sum(map(int, rows)) == int(re.search(r"round trips +(\d+), \d+/s", text)[1])


@pytest.mark.parametrize("rate", [100, 100_000_000])
def test_scheduled_round_trips_are_completed_or_overdue(env, rate):
    result = run_bench(
        env, "--duration", "500ms", "--rate", rate, "--connections", 3, HOST, env.start_server("serve-echo").port
    )
    assert result["round_trips"] + result["overdue"] == rate // 2


def test_fixed_rate_latency_includes_server_stall(env):
    process, peer = env.start_client("bench", "--json", "--rate", 200, "--duration", 1)
    first_request = receive_bytes(peer, 64)
    time.sleep(0.8)
    peer.sendall(first_request)
    echo_until_eof(peer)
    assert json.loads(process.expect_exit())["latency_seconds"]["p50"] > 0.25


@pytest.mark.parametrize("transform", [lambda data: data[:-1] + bytes([data[-1] ^ 1]), lambda data: data * 2])
@pytest.mark.parametrize("mode", ["roundtrip", "stream"])
def test_corrupt_echo_exits_with_status_3(env, mode, transform):
    process, peer = env.start_client("bench", "--json", "--mode", mode)
    run_in_thread(echo_until_eof, peer, transform)
    assert json.loads(process.expect_exit(3))["errors"] == 1
    assert "wrong bytes" in process.read_stderr()


@pytest.mark.parametrize("close_peer", [reset_connection, socket.socket.close])
def test_server_close_exits_with_status_3(env, close_peer):
    process, peer = env.start_client("bench")
    receive_bytes(peer, 64)
    close_peer(peer)
    process.expect_exit(3)


def test_discard_server_suggests_sink_mode(env):
    message = env.expect_error("bench", *SHORT_DURATION_OPTIONS, HOST, env.start_server("discard").port, status=3)
    assert "--mode sink" in message


def test_lost_datagrams_are_counted_and_do_not_block(env):
    # nftables cannot do this: it counts a GSO batch of datagrams as one packet.
    def drop_every_fourth(server):
        for index in itertools.count():
            data, sender = server.recvfrom(65536)
            if index % 4 != 0:
                server.sendto(data, sender)

    server = env.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    server.bind((HOST, 0))
    run_in_thread(drop_every_fourth, server)
    result = json.loads(env.run("bench", "-u", "--json", "--rate", 100, "--duration", 1, *server.getsockname()))
    assert result["datagrams_sent"] > 20 and result["errors"] == 0
    assert result["round_trips"] + result["datagrams_lost"] == result["datagrams_sent"]
    assert result["datagrams_lost"] >= result["datagrams_sent"] // 4


@pytest.mark.parametrize("options", [[], ["-u"]], ids=str)
def test_refused_connection_exits_with_status_1_and_no_report(env, options):
    process = Host(env).start("bench", *options, HOST, 7000)
    assert process.expect_exit(1) == b"" and "Connection refused" in process.read_stderr()


@pytest.mark.parametrize(
    "options", ["--mode fast", "--connections 0", "--size 0", "--duration 0", "--rate 5 --mode sink", "--size 4 -u"]
)
def test_invalid_value_error_names_option(env, options):
    assert options.split()[0] in env.expect_error("bench", *options.split(), HOST, env.reserve_closed_port(), status=2)


def test_udp_sink_reports_unknown_delivery(env):
    arguments = "-u", "--mode", "sink", HOST, env.start_server("discard", "-u").port
    assert re.search(rb"(?m)^offered .*/s\ndelivery +unknown", env.run("bench", *SHORT_DURATION_OPTIONS, *arguments))
    assert run_bench(env, *arguments)["delivery"] == "unknown"
