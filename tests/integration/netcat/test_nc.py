"""The nc mode. A test that uses the `nc` fixture runs against both loopcat and OpenBSD netcat."""
import re
import shutil
import socket

import pytest
from harness import (
    HOST,
    LOOPCAT,
    MIB,
    PIPE,
    assert_same,
    make_random_bytes,
    receive_bytes,
    receive_line,
    reset_connection,
    run_in_thread,
    wait_until,
)
from hosts import Host
from streams import is_idle_for, is_running_after, send_eof, send_with_eof, write_stdin


@pytest.fixture(params=["loopcat", "openbsd"])
def nc(request, env):
    program = LOOPCAT if request.param == "loopcat" else shutil.which("nc.openbsd")
    if not program:
        pytest.skip("netcat-openbsd is not installed")
    (env.directory / "nc").symlink_to(program)
    return "./nc"


def start_nc_client(env, nc, *options, **stdio):
    listener = env.create_listener()
    return env.spawn(nc, *options, HOST, listener.getsockname()[1], **stdio), env.accept(listener)


def start_nc_server(host, *arguments, **stdio):
    process = host.env.spawn(*host.nsenter_command, *arguments, **stdio)
    wait_until(lambda: host.run("ss -Hlntux"), "nc to listen")
    return process


@pytest.mark.parametrize("address", ["-l 1234", "-l -p 1234", "-lp1234", f"-l {HOST} 1234", f"-l -s {HOST} -p 1234"])
def test_file_transfer(env, nc, address):
    host, data = Host(env), make_random_bytes(3 * MIB)
    server = start_nc_server(host, nc, *address.split(), stdout=env.open_file("out", "wb"))
    env.spawn(*host.nsenter_command, nc, "-N", HOST, 1234, stdin=env.open_input(data)).expect_exit()
    server.expect_exit()
    assert_same((env.directory / "out").read_bytes(), data)


def test_fifo_based_server(env, nc):
    host = Host(env)
    server = start_nc_server(host, "sh", "-c", f"mkfifo f; cat f | sed -u s/ping/pong/ | {nc} -l {HOST} 1234 > f")
    client = env.spawn(*host.nsenter_command, nc, "-N", HOST, 1234, stdin=PIPE)
    write_stdin(client, b"ping\n")
    assert client.stdout.readline() == b"pong\n"
    client.expect_exit()
    server.expect_exit()


def test_unix_socket_transfer(env, nc):
    server = start_nc_server(Host(env), nc, "-lU", "dsocket")
    env.spawn(nc, "-NU", "dsocket", stdin=PIPE).expect_exit(stdin=b"hi\n")
    assert server.expect_exit() == b"hi\n"


def test_keep_open_serves_sequentially_and_ignores_timeout(env, nc):
    host = Host(env)
    server = start_nc_server(host, nc, "-lk", "-w1", HOST, 1234)
    assert is_running_after(server, 1.3)
    for line in (b"one\n", b"two\n"):
        env.spawn(*host.nsenter_command, nc, "-N", HOST, 1234, stdin=PIPE).expect_exit(stdin=line)
        assert server.stdout.readline() == line


def test_no_half_close_by_default(env, nc):
    process, peer = start_nc_client(env, nc, "-C", stdin=env.open_input(b"HELO x\nQUIT\r\n"))
    assert receive_bytes(peer, 14) == b"HELO x\r\nQUIT\r\n"
    assert is_idle_for(peer)
    send_with_eof(peer, b"221 bye\r\n")
    assert process.expect_exit() == b"221 bye\r\n"


@pytest.mark.parametrize("option", ["-N", "-q1"])
def test_shutdown_and_quit_options_half_close(env, nc, option):
    process, peer = start_nc_client(env, nc, option, stdin=env.open_input(b"hi\n"))
    assert receive_bytes(peer) == b"hi\n"
    send_eof(peer)
    process.expect_exit()


def test_idle_timeout_exits_with_status_0(env, nc):
    process, peer = start_nc_client(env, nc, "-w1", stdin=PIPE)
    write_stdin(process, b"PING\n")
    assert receive_line(peer) == b"PING\n"
    peer.sendall(b"PONG\n")
    assert receive_bytes(peer) == b""
    assert process.expect_exit() == b"PONG\n"


def test_receive_limit_closes_after_first_read(env, nc):
    process, peer = start_nc_client(env, nc, "-W1", stdin=PIPE)
    peer.sendall(b"220 hello\n")
    assert receive_bytes(peer) == b""
    assert process.expect_exit() == b"220 hello\n"


def test_source_address_and_port_are_bound(env, nc):
    port = env.reserve_closed_port()
    _, peer = start_nc_client(env, nc, "-s", "127.0.0.2", "-p", port, "-w", 5)
    assert peer.getpeername() == ("127.0.0.2", port)


def test_scan_accepts_service_names_and_ranges(env, nc):
    host = Host(env)
    host.start("discard", HOST, 22).wait_until_listening()
    scan = env.spawn(*host.nsenter_command, nc, "-zv", HOST, "http", 20, "22-23")
    scan.expect_exit()
    found = re.findall(r" (\d+)(?::| \(tcp\)| port).*(refused|succeeded)", scan.read_stderr())
    assert found == [("80", "refused"), ("20", "refused"), ("22", "succeeded"), ("23", "refused")]
    env.spawn(*host.nsenter_command, nc, "-z", "-w1", HOST, "23-30").expect_exit(1)


def test_udp_receives_reply(env, nc):
    port = env.start_server("serve-echo", "-u").port
    assert env.spawn(nc, "-u", "-W1", "-w20", HOST, port, stdin=PIPE).expect_exit(stdin=b"query") == b"query"


def test_http_proxy_receives_connect_request(env, nc):
    proxy = env.create_listener()
    process = env.spawn(nc, f"-x{HOST}:{proxy.getsockname()[1]}", "-Xconnect", "host.example.com", 42)
    peer = env.accept(proxy)
    assert receive_line(peer).startswith(b"CONNECT host.example.com:42 HTTP/1.")
    while receive_line(peer) != b"\r\n":
        pass
    send_with_eof(peer, b"HTTP/1.0 200 OK\r\n\r\nhello")
    assert process.expect_exit() == b"hello"


def test_udp_scan_succeeds_unless_refused(env):
    unresponsive_socket = env.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    unresponsive_socket.bind((HOST, 0))
    env.run("nc", "-zu", "-w0.2", *unresponsive_socket.getsockname())
    Host(env).start("nc", "-zu", HOST, 53).expect_exit(1)


def test_data_loss_exits_with_status_3(env):
    process, peer = env.start_client("nc")
    reset_connection(peer)
    process.expect_exit(3)
    process, _ = env.start_client("nc", "-w0.5", stdin=env.open_file("/dev/zero"))
    process.expect_exit(3)


def test_quit_timeout_does_not_truncate_active_reply(env):
    process, peer = env.start_client("nc", "-q1", stdin=PIPE)
    output = run_in_thread(process.expect_exit)
    for _ in range(15):
        peer.sendall(b".")
        assert is_running_after(process, 0.1)
    assert output.result() == b"." * 15


@pytest.mark.parametrize("flag", "DFIMmOPrSTtVZce")
def test_unsupported_flag_is_named_in_error(env, flag):
    assert f"-{flag}" in env.expect_error("nc", f"-v{flag}", HOST, env.reserve_closed_port(), status=2)
