"""connect: address syntax, name resolution and source addresses."""
import re

import pytest
from harness import HOST, PIPE
from hosts import Host


@pytest.mark.parametrize(
    "host, arguments",
    [
        (HOST, "127.0.0.1:PORT"),
        (HOST, "localhost PORT -4 -w 0.5m"),
        (HOST, "-nw30 127.0.0.1 -q 30000ms PORT"),
        ("::1", "[::1]:PORT"),
        ("::1", "-6n --timeout=30s ::1 PORT"),
    ],
)
def test_address_and_option_syntax(env, host, arguments):
    port = env.start("serve-echo", f"[{host}]:0" if ":" in host else f"{host}:0").wait_until_listening().port
    client = env.start("connect", *arguments.replace("PORT", str(port)).split(), stdin=PIPE)
    every_byte = bytes(range(256))
    assert client.expect_exit(stdin=every_byte) == every_byte and not client.read_stderr()


def test_verbose_output_and_source_address(env):
    server, source_port = env.start_server("listen", "-v"), env.reserve_closed_port()
    client = env.start("connect", "-vN", "-s", "127.0.0.9", "-p", source_port, HOST, server.port)
    assert client.expect_exit() == server.expect_exit() == b""
    assert client.read_stderr() == f"Connection to {HOST} {server.port} port [tcp/*] succeeded!\n"
    assert (
        server.read_stderr() == f"Listening on {HOST} {server.port}\nConnection received on 127.0.0.9 {source_port}\n"
    )


def test_refused_connection_error_names_address_and_cause(env):
    port = env.reserve_closed_port()
    assert re.search(f"{HOST} {port}.*refused", env.expect_error("connect", HOST, port, status=1))


@pytest.mark.parametrize(
    "line",
    ["connect nowhere 7", "listen nowhere 7", "discard nowhere 7", "connect -n known 7", "connect -6 known 7"]
    + ["connect -s nowhere known 7", "listen 192.0.2.1 7", "connect 192.0.2.1 7"],
)
def test_unusable_host_produces_one_error_line(env, line):
    host = Host(env)
    host.set_hosts_file("127.0.0.1 known\n")
    host.start("serve-echo", "known", "echo").wait_until_listening()
    assert host.start("connect", "-N", "known", "echo").expect_exit() == b""
    process = host.start(*line.split())
    assert process.expect_exit(1) == b""
    assert re.fullmatch(r"loopcat: .*(nowhere|known|192\.0\.2\.1).*\n", process.read_stderr())


@pytest.mark.parametrize("failing_address, working_address", [("::1", HOST), (HOST, "::1")])
@pytest.mark.parametrize("fault", ["refused", "dropped"])
def test_every_resolved_address_is_tried(env, failing_address, working_address, fault):
    host = Host(env)
    host.set_hosts_file(f"{failing_address} both\n{working_address} both\n")
    if fault == "dropped":
        host.add_filter_rule(f"{'ip6' if ':' in failing_address else 'ip'} daddr {failing_address} tcp dport 7000 drop")
    host.start("serve-echo", working_address, 7000).wait_until_listening()
    assert host.start("connect", "both", 7000, stdin=PIPE).expect_exit(stdin=b"found") == b"found"


def test_timeout_interrupts_dns_lookup(env):
    host = Host(env)
    host.drop_dns_queries()
    process = host.start("connect", "-w", "200ms", "slow.invalid", 7)
    process.expect_exit(1)
    assert "timed out" in process.read_stderr()
