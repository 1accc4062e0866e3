"""UDP: boundaries and order, multiple senders, ICMP errors, drops, --lines, broadcast and multicast."""
import json
import os
import random
import re
import signal
import socket

import pytest
from harness import HOST, PIPE, TIMEOUT_SECONDS, assert_same, make_random_bytes, wait_until
from hosts import Host, create_linked_hosts
from streams import is_idle_for, is_running_after, read_exactly, write_stdin

MAX_DATAGRAM_BYTES = {HOST: 65507, "::1": 65527}


def create_udp_socket(env, host=HOST):
    sock = env.enter_context(socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM))
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
    sock.settimeout(TIMEOUT_SECONDS)
    sock.bind((host, 0))
    return sock


def get_port(sock):
    return sock.getsockname()[1]


def reserve_closed_udp_port(env):
    """Returns the port of a socket connected to itself, so that other senders get ICMP port unreachable."""
    sock = create_udp_socket(env)
    sock.connect(sock.getsockname())
    return get_port(sock)


def capture_datagrams(env, *arguments, data):
    """Returns the datagrams that connect -u sends for a stdin file containing `data`."""
    peer = create_udp_socket(env)
    env.start("connect", "-u", "-q0", *arguments, HOST, get_port(peer), stdin=env.open_input(data)).expect_exit()
    create_udp_socket(env).sendto(b"sentinel", peer.getsockname())
    return list(iter(lambda: peer.recv(70000), b"sentinel"))


def suspend_process(process):
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)


@pytest.mark.parametrize("host", MAX_DATAGRAM_BYTES)
def test_echo_preserves_datagram_boundaries(env, host):
    server, client = env.start("serve-echo", "-u", host, 0).wait_until_listening(), create_udp_socket(env, host)
    for size in (0, 1, 1472, 9000, MAX_DATAGRAM_BYTES[host]):
        client.sendto(make_random_bytes(size), (host, server.port))
        assert_same(client.recv(70000), make_random_bytes(size))


def test_batches_preserve_boundaries_and_order_per_sender(env):
    server, rng = env.start_server("serve-echo", "-u"), random.Random(1)
    clients = {create_udp_socket(env): [] for _ in range(3)}
    # Consecutive datagrams of equal size are sent with UDP_SEGMENT. Suspending the server makes it read full batches.
    suspend_process(server)
    for batch_index in range(30):
        client, size = rng.choice(list(clients)), rng.choice([0, 1, 100, 100, 101, 500])
        for _ in range(70 if batch_index == 9 else rng.randint(1, 4)):
            clients[client].append(rng.randbytes(size))
            client.sendto(clients[client][-1], (HOST, server.port))
    server.send_signal(signal.SIGCONT)
    for client, sent in clients.items():
        assert [client.recv(70000) for _ in sent] == sent


def test_batched_datagrams_over_mtu_are_delivered(env):
    client_host, server_host = create_linked_hosts(env)
    lines = [bytes([65 + index]) * 2999 + b"\n" for index in range(8)]
    server = server_host.start("listen", "-v", "-u", "--lines", "-W", len(lines), 7000).wait_until_listening()
    stdin = env.open_input(b"".join(lines))
    client_host.start("connect", "-u", "--lines", "-q0", server_host.address, 7000, stdin=stdin).expect_exit()
    assert_same(server.expect_exit(), b"".join(lines))


@pytest.mark.parametrize("destination", ["127.0.0.9", "2001:db8::9"])
def test_reply_source_is_request_destination(env, destination):
    host = Host(env)
    host.run("ip address add 2001:db8::9/128 dev lo nodad")
    host.start("serve-echo", "-u", 7000).wait_until_listening()
    source = ["-s", "::1" if ":" in destination else HOST]
    output = host.start("connect", "-u", "-W1", "-q30", *source, destination, 7000, stdin=PIPE).expect_exit(stdin=b"hi")
    assert output == b"hi"


def test_echo_ignores_privileged_and_own_source_ports(env):
    host = Host(env)
    server = host.start("serve-echo", "-v", "-u", HOST, 7000).wait_until_listening()
    for port in (7, 1023, 7000, 1024):
        host.start("connect", "-u", "-q0", "-s", "127.0.0.2", "-p", port, HOST, 7000, stdin=PIPE).communicate(b"hi")
    assert server.wait_for_stderr(r"received on \S+ (\d+)\n")[1] == "1024"


def test_listen_receives_from_all_and_replies_to_last_sender(env):
    process = env.start_server("listen", "-u", stdin=PIPE)
    first, second = create_udp_socket(env), create_udp_socket(env)
    for sender in (first, second, first):
        sender.sendto(b"", (HOST, process.port))
        sender.sendto(b"hello", (HOST, process.port))
        assert read_exactly(process.stdout.fileno(), 5) == b"hello"
        write_stdin(process, b"to you")
        assert sender.recvfrom(100) == (b"to you", (HOST, process.port))
    assert is_idle_for(second, 0)


def test_listen_exits_with_status_3_after_send_error(env):
    stdin = env.open_input(bytes(65527) + b"rest")
    process, sender = env.start_server("listen", "-u", "-W2", "--datagram-size", 65527, stdin=stdin), create_udp_socket(
        env
    )
    sender.sendto(b"one", (HOST, process.port))
    assert sender.recv(70000) == b"rest"
    sender.sendto(b"two", (HOST, process.port))
    assert process.expect_exit(3) == b"onetwo"
    assert "could not be sent: Message too long" in process.read_stderr() and "dropped" not in process.read_stderr()


@pytest.mark.parametrize("arguments", [[], ["--lines"], ["-i", "10ms"]], ids=["reads", "lines", "paced"])
@pytest.mark.parametrize("command", ["connect", "listen"])
def test_receive_limit_exits_despite_infinite_stdin(env, command, arguments):
    peer, infinite_input = create_udp_socket(env), env.spawn("yes", "y" * 99).stdout if arguments else env.open_file(
        "/dev/zero"
    )
    if command == "listen":
        process = env.start_server("listen", "-u", "-W2", *arguments, stdin=infinite_input)
        peer.sendto(b"one\n", (HOST, process.port))
    else:
        process = env.start("connect", "-u", "-W2", *arguments, HOST, get_port(peer), stdin=infinite_input)
    address = peer.recvfrom(1)[1]
    for reply in [b"one\n", b"two\n"][command == "listen" :]:
        peer.sendto(reply, address)
    assert process.expect_exit() == b"one\ntwo\n"


def test_listen_replies_to_last_datagram(env):
    process, sender = env.start_server("listen", "-u", "-W1", stdin=env.open_input(b"answer")), create_udp_socket(env)
    sender.sendto(b"question", (HOST, process.port))
    assert sender.recv(100) == b"answer" and process.expect_exit() == b"question"


def test_stdin_reads_are_split_at_datagram_size(env):
    assert list(map(len, capture_datagrams(env, data=bytes(70000)))) == [65507, 4493]
    assert capture_datagrams(env, "--datagram-size", 4, data=b"0123456789") == [b"0123", b"4567", b"89"]


def test_lines_sends_one_datagram_per_line(env):
    lines = [b"one\n", b"two\n", b"\n", b"dos\r\n", b"x" * 65506 + b"\n", b"last"]
    assert capture_datagrams(env, "--lines", data=b"".join(lines)) == lines
    assert capture_datagrams(env, "--lines", "-C", data=b"a\nb\r\n") == [b"a\r\n", b"b\r\n"]


def test_line_over_datagram_size_exits_with_status_4(env):
    peer = create_udp_socket(env)
    arguments = ["connect", "-u", "--lines", "--datagram-size", 5, HOST, get_port(peer)]
    assert "5 bytes" in env.expect_error(*arguments, stdin=b"fits\ntoo long\nlater\n", status=4)
    assert peer.recv(100) == b"fits\n" and is_idle_for(peer, 0)


def test_lines_terminates_each_datagram_with_one_lf(env):
    process = env.start_server("listen", "-u", "--lines", "-W4")
    for data in (b"bare", b"ended\n", b"", b"x" * 64, b"one too many"):
        create_udp_socket(env).sendto(data, (HOST, process.port))
    assert process.expect_exit() == b"bare\nended\n\n" + b"x" * 64 + b"\n"


def test_client_waits_for_replies_until_idle(env):
    peer = create_udp_socket(env)
    env.run("connect", "-u", HOST, get_port(peer), stdin=b"by default")
    env.run("connect", "-u", "-w0", HOST, get_port(peer), stdin=b"not at all")
    assert [peer.recv(100), peer.recv(100)] == [b"by default", b"not at all"]
    process = env.start("connect", "-u", "-w60", "-W2", HOST, get_port(peer), stdin=env.open_input(b"?"))
    client = peer.recvfrom(100)[1]
    peer.sendto(b"", client)
    assert is_running_after(process)
    peer.sendto(b"late", client)
    assert process.expect_exit() == b"late"


def test_quit_after_excludes_time_blocked_on_stdout(env):
    peer, reply = create_udp_socket(env), make_random_bytes(60000)
    process = env.start("connect", "-u", "-q", "0.05", HOST, get_port(peer), stdin=PIPE)
    write_stdin(process, b"?")
    client = peer.recvfrom(100)[1]
    # Enough to fill the stdout pipe at its maximum size, and the write queue behind it.
    count = 24
    for _ in range(count):
        peer.sendto(reply, client)
    process.stdin.close()
    outlived_quit_timeout = is_running_after(process)
    output = process.stdout.read()
    status = process.wait(TIMEOUT_SECONDS)
    dropped = re.search(r"dropped (\d+)", process.read_stderr())
    assert status == (3 if dropped else 0)
    assert outlived_quit_timeout or dropped
    assert_same(output, reply * (count - (int(dropped[1]) if dropped else 0)))


@pytest.mark.parametrize("arguments", [[], ["-q0"], ["--lines"]], ids=" ".join)
def test_port_unreachable_exits_with_status_1(env, arguments):
    message = env.expect_error(
        "connect", "-u", *arguments, HOST, reserve_closed_udp_port(env), stdin=b"a\nbb\nccc\n", status=1
    )
    assert "refused" in message


def test_admin_prohibited_exits_with_status_1(env):
    host = Host(env)
    host.add_filter_rule("udp dport 7000 reject with icmp type admin-prohibited")
    host.start("connect", "-u", "-q30", HOST, 7000, stdin=PIPE).expect_exit(1, b"hi")


@pytest.mark.parametrize("address", [HOST, "::1"])
def test_refused_datagrams_are_resent_to_next_address(env, address):
    host = Host(env)
    host.set_hosts_file("127.0.0.1 both\n::1 both\n")
    lines = b"".join(b"%d\n" % index for index in range(100))
    server = host.start("listen", "-v", "-u", "-W100", address, 7000).wait_until_listening()
    host.start("connect", "-u", "--lines", "-q0", "both", 7000, stdin=PIPE).expect_exit(stdin=lines)
    assert server.expect_exit() == lines


def test_scan_reports_open_only_on_reply(env):
    env.run("connect", "-zu", "-w30", HOST, env.start_server("serve-echo", "-u").port)
    env.run("connect", "-zu", HOST, reserve_closed_udp_port(env), status=1)
    unresponsive_socket = create_udp_socket(env)
    env.run("connect", "-zu", "-w", "0.2", HOST, get_port(unresponsive_socket), status=1)
    assert unresponsive_socket.recv(100) == b""


def test_drops_are_reported_in_stats_and_at_exit(env):
    count, size = 300, 60000
    output = env.write_file("out", b"")
    process, sender = env.start_server("listen", "-u", stdout=env.open_file(output, "wb")), create_udp_socket(env)
    wait_until(lambda: env.start("stats", process.pid).wait(TIMEOUT_SECONDS) == 0, "stats to respond")
    suspend_process(process)
    for _ in range(count):
        sender.sendto(bytes(size), (HOST, process.port))
    process.send_signal(signal.SIGCONT)

    def count_dropped():
        return sum(loop["datagrams_dropped"] for loop in json.loads(env.run("stats", "--json", process.pid))["loops"])

    wait_until(lambda: output.stat().st_size == (count - count_dropped()) * size, "every datagram to be accounted for")
    process.terminate()
    process.expect_exit(-signal.SIGTERM)
    assert f"dropped {count - output.stat().st_size // size} datagrams" in process.read_stderr()


@pytest.mark.parametrize("command", ["connect", "listen"])
def test_dropped_datagrams_exit_with_status_3(env, command):
    peer, options = create_udp_socket(env), {"stdin": env.open_input(b"?"), "stdout": env.open_file("/dev/null", "wb")}
    if command == "listen":
        process = env.start_server("listen", "-uk", **options)
        address = HOST, process.port
    else:
        process = env.start("connect", "-u", "-q1", HOST, get_port(peer), **options)
        address = peer.recvfrom(100)[1]
    suspend_process(process)
    for _ in range(300):
        peer.sendto(bytes(60000), address)
    if command == "listen":
        process.terminate()
    process.send_signal(signal.SIGCONT)
    process.expect_exit(3)
    assert process.read_stderr().count("the kernel dropped") == 1


def test_keep_open_exits_with_status_0_on_sigterm(env):
    process = env.start_server("listen", "-uk")
    create_udp_socket(env).sendto(b"one", (HOST, process.port))
    assert read_exactly(process.stdout.fileno(), 3) == b"one"
    process.terminate()
    process.expect_exit()


@pytest.mark.parametrize("size", [1, 2, 3, 1001])
def test_crlf_never_exceeds_datagram_size(env, size):
    peer, data = create_udp_socket(env), b"\na\n" * size
    env.run("connect", "-uC", "-q0", "--datagram-size", size, HOST, get_port(peer), stdin=data)
    datagrams = []
    while not is_idle_for(peer, 0):
        datagrams.append(peer.recv(70000))
    assert max(map(len, datagrams)) <= size and b"".join(datagrams) == data.replace(b"\n", b"\r\n")


def test_idle_timeout_after_reply_exits_with_status_0(env):
    port, request = env.start_server("serve-echo", "-u").port, env.write_file("in", b"hi")
    clients = [env.start("connect", "-u", "-w1", HOST, port, stdin=env.open_file(request)) for _ in range(8)]
    assert [client.expect_exit() for client in clients] == [b"hi"] * 8


def test_port_in_use_exits_with_status_1(env):
    assert "in use" in env.expect_error("discard", "-u", HOST, env.start_server("discard", "-u").port, status=1)


def test_broadcast_requires_option_and_receives_reply(env):
    client_host, server_host = create_linked_hosts(env)
    server_host.start("serve-echo", "-u", 7000).wait_until_listening()
    refused = client_host.start("connect", "-u", "192.0.2.255", 7000)
    refused.expect_exit(1)
    assert "-b" in refused.read_stderr()
    for address in ("192.0.2.255", server_host.address):
        output = client_host.start("connect", "-ub", "-W1", "-q30", address, 7000, stdin=PIPE).expect_exit(
            stdin=b"who?"
        )
        assert output == b"who?"


@pytest.mark.parametrize("group", ["239.1.2.3", "ff02::1234%veth0"])
def test_every_multicast_member_receives_and_can_reply(env, group):
    client_host, server_host = create_linked_hosts(env)
    for index, host in enumerate((client_host, server_host), 1):
        host.run(f"ip route add 224.0.0.0/4 dev veth0; ip address add fe80::{index}/64 dev veth0 nodad")
    wait_until(
        lambda: all("ff00::/8" in host.run("ip -6 route show table local") for host in (client_host, server_host)),
        "the link",
    )
    listener = server_host.start("listen", "-v", "-u", "-W1", group, 7000).wait_until_listening()
    for _ in range(2):
        server_host.start("serve-echo", "-u", group, 7000).wait_until_listening()
    output = client_host.start("connect", "-u", "-W2", "-q30", group, 7000, stdin=PIPE).expect_exit(stdin=b"all?")
    assert output == b"all?all?"
    assert listener.expect_exit() == b"all?"


@pytest.mark.parametrize(
    "arguments, expected_error",
    [("-u 239.1.2.3", "no route"), ("-u ff02::1234", "ff02::1234%"), ("239.1.2.3", "requires UDP")],
)
def test_multicast_join_error_is_explained(env, arguments, expected_error):
    process = Host(env).start("listen", *arguments.split(), 7000)
    process.expect_exit(1)
    assert expected_error in process.read_stderr()


@pytest.mark.parametrize("arguments", ["-u --tls", "-b", "-ub6", "-W1", "--lines", "-u -N", "-u --datagram-size 64k"])
def test_invalid_options_exit_with_status_2(env, arguments):
    env.expect_error("connect", *arguments.split(), HOST, reserve_closed_udp_port(env), status=2)


@pytest.mark.parametrize("client", ["nc -u -W1 {} {}", "socat -t30 - UDP:{}:{}", "ncat -u {} {}"])
def test_third_party_client_receives_echo(env, client):
    process = env.spawn(*client.format(HOST, env.start_server("serve-echo", "-u").port).split(), stdin=PIPE)
    write_stdin(process, b"hello\n")
    assert read_exactly(process.stdout.fileno(), 6) == b"hello\n"
