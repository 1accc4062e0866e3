"""connect -z and --retry."""
import re
import socket

import pytest
from harness import HOST, LOOPCAT, PIPE, receive_bytes, run_in_thread
from hosts import Host
from streams import is_running_after


def parse_scan_results(process):
    """Parses each line of -zv output into (port, "open") or (port, error text)."""
    results = []
    for line in process.read_stderr().splitlines():
        match = re.fullmatch(r"Connection to \S+ (\d+) port \[(?:tcp|udp)/\*\] succeeded!", line)
        match = match or re.fullmatch(r"loopcat: cannot connect to \S+ (\d+): (.*)", line)
        assert match, line
        results.append((int(match[1]), match[2] if match.lastindex == 2 else "open"))
    return results


def make_refused_results(ports):
    return [(port, "Connection refused") for port in ports]


def run_scan(host, *arguments, status=0, descriptor_limit=None):
    limit = ["prlimit", f"--nofile={descriptor_limit}"] if descriptor_limit else []
    process = host.env.spawn(*host.nsenter_command, *limit, LOOPCAT, "connect", "-zv", "--no-stats", *arguments)
    process.expect_exit(status)
    return parse_scan_results(process)


@pytest.fixture
def host(env):
    scan_host = Host(env)
    scan_host.set_hosts_file("127.0.0.1 both\n::1 both\n")
    return scan_host


def test_scan_is_silent_and_succeeds_if_any_port_is_open(env):
    closed_port, open_port = env.reserve_closed_port(), env.create_listener().getsockname()[1]
    for ports, status in [(closed_port, 1), (open_port, 0), (f"{closed_port},{open_port}", 0)]:
        process = env.start("connect", "-z", HOST, ports)
        assert (process.expect_exit(status), process.read_stderr()) == (b"", "")


def test_open_port_gets_one_empty_connection(env):
    listener = env.create_listener()
    env.run("connect", "-z", HOST, f"{env.reserve_closed_port()},{listener.getsockname()[1]}", stdin=b"unsent")
    assert receive_bytes(env.accept(listener)) == b""
    listener.setblocking(False)
    with pytest.raises(BlockingIOError):
        listener.accept()


def test_report_keeps_argument_order_without_duplicates(host):
    host.start("discard", HOST, "22,9000").wait_until_listening()
    host.add_filter_rule("tcp dport 9001 drop")
    expected = [
        (9001, "Connection timed out"),
        (9000, "open"),
        *make_refused_results([20, 21]),
        (22, "open"),
        *make_refused_results([23]),
    ]
    assert run_scan(host, "-w1", HOST, "9001,9000,20-23,ssh") == expected


@pytest.mark.parametrize("address", [HOST, "::1"])
def test_port_is_open_if_any_resolved_address_accepts(host, address):
    host.start("discard", address, 2000).wait_until_listening()
    assert run_scan(host, "both", "1999-2001") == [
        *make_refused_results([1999]),
        (2000, "open"),
        *make_refused_results([2001]),
    ]


@pytest.mark.parametrize("options", [[], ["-s", HOST], ["-u"]], ids=str)
@pytest.mark.parametrize("target", [HOST, "0.0.0.0", "both"])
def test_probes_do_not_self_connect_or_cross_connect(host, target, options):
    host.run("echo 40000 40015 > /proc/sys/net/ipv4/ip_local_port_range")
    for _ in range(8):
        assert run_scan(host, *options, target, "40000-40015", status=1) == make_refused_results(range(40000, 40016))


def test_self_connect_leaves_no_time_wait_socket(host):
    assert run_scan(host, "-p", 4000, HOST, 4000, status=1) == make_refused_results([4000])
    assert host.run("ss -Htan") == ""


@pytest.mark.parametrize("target", [HOST, "both"])
def test_low_descriptor_limit_does_not_report_open_ports_closed(host, target):
    host.start("discard", HOST, "2000-2199").wait_until_listening()
    expected = make_refused_results(range(1990, 2000)) + [(port, "open") for port in range(2000, 2200)]
    assert run_scan(host, target, "1990-2199", descriptor_limit=24) == expected


def test_low_descriptor_limit_still_tries_second_address(host):
    host.start("discard", HOST, "2000-2019").wait_until_listening()
    host.add_filter_rule("meta nfproto ipv6 drop")
    assert run_scan(host, "-w1", "both", "2000-2019", descriptor_limit=24) == [
        (port, "open") for port in range(2000, 2020)
    ]


@pytest.mark.parametrize("address", [HOST, "::1"])
def test_low_descriptor_limit_does_not_skip_udp_address(host, address):
    host.start("serve-echo", "-u", address, "2000-2049").wait_until_listening()
    assert run_scan(host, "-u", "-w20", "both", "2000-2049", descriptor_limit=24) == [
        (port, "open") for port in range(2000, 2050)
    ]


def test_slow_turn_does_not_hide_udp_refusal(host):
    # Opening four sockets, for either address, takes longer than the reply timeout of 1 s.
    process = host.start_with_fault("socket:delay_exit=350ms", "connect", "-zuv", "--no-stats", "both", "2000-2003")
    process.expect_exit(1)
    assert parse_scan_results(process) == make_refused_results(range(2000, 2004))


def test_filtered_ports_are_probed_concurrently(host):
    host.add_filter_rule("tcp dport 2000-2099 drop")
    process = host.start("connect", "-zv", "-w2", HOST, "2000-2099")
    # Sequential probes would take 200 s.
    process.wait(20)
    assert process.returncode == 1
    assert parse_scan_results(process) == [(port, "Connection timed out") for port in range(2000, 2100)]


def test_full_port_range(host):
    host.start("discard", HOST, "1,65535").wait_until_listening()
    assert run_scan(host, HOST, "1-65535") == [(1, "open"), *make_refused_results(range(2, 65535)), (65535, "open")]


@pytest.mark.parametrize(
    "arguments, expected_error",
    [
        (["nowhere", "1-50"], "name resolution failed"),
        (["-s", "192.0.2.9", "both", "1-50"], "cannot bind the source 192.0.2.9"),
        (["-x", f"{HOST}:1080", HOST, "1-50"], "the proxy 127.0.0.1 1080: Connection refused"),
    ],
)
def test_setup_error_is_reported_without_verbose(host, arguments, expected_error):
    process = host.start("connect", "-z", *arguments)
    process.expect_exit(1)
    assert re.fullmatch(rf"loopcat: cannot connect to \S+ 1: {expected_error}.*\n", process.read_stderr())


@pytest.mark.parametrize("ports", ["9-1", "1-70000", "0-10", "22,", "no-such-service", "1-2-3"])
def test_invalid_port_list_exits_with_status_2(env, ports):
    env.expect_error("connect", "-z", HOST, ports, status=2)


def test_port_list_requires_scan_and_scan_rejects_data_options(env):
    assert "-z" in env.expect_error("connect", HOST, "1-2", status=2)
    assert "-C" in env.expect_error("connect", "-zC", HOST, 1, status=2)


@pytest.mark.parametrize("options, expected", [([], b"payload"), (["-z"], b"")])
def test_retry_continues_past_connect_timeout(env, options, expected):
    port = env.reserve_closed_port()
    client = env.start("connect", *options, "--retry", "1m", "-w1", HOST, port, stdin=PIPE)
    exit_future = run_in_thread(client.expect_exit, 0, b"payload")
    assert is_running_after(client, 1.2)
    with env.accept(env.enter_context(socket.create_server((HOST, port)))) as peer:
        assert receive_bytes(peer) == expected
    exit_future.result()


def test_retry_timeout_reports_last_error(env):
    message = env.expect_error("connect", "--retry", "200ms", HOST, env.reserve_closed_port(), status=1)
    assert "Connection refused" in message
