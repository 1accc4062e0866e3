"""Successful transfers: every source with every sink, the forms of addresses, and the options that affect speed."""
import os
import time

import pytest
from fault_proxy import FaultProxy
from harness import HOST, MIB, PIPE, assert_same, make_random_bytes, wait_until
from hosts import Host
from peers import start_external_server
from streams import get_error_lines, read_exactly, write_stdin
from transfers import (
    DATA,
    RETRY_SECONDS,
    assert_committed,
    expect_failure,
    finish_pipe_transfer,
    read_file,
    send_file,
    start_pipe_sender,
    start_receiver,
    start_sender,
)

TEXT = b"".join(b"%08d GET /index.html HTTP/1.1 200 and a constant suffix\n" % index for index in range(18_000))
SINK_ARGUMENTS = {"file": ["-o", "out"], "stdout": [], "command": ["--exec", "cat > out"]}
BURST_SECONDS = 0.1


def start_with_source(env, port, source, data):
    if source == "stdin-at-offset":
        stdin = env.open_input(b"skipped" + data)
        stdin.seek(len(b"skipped"))
        return start_sender(env, port, stdin=stdin)
    path = env.write_file("source", data)
    if source == "pipe":
        return start_sender(env, port, stdin=env.spawn("cat", path).stdout)
    return start_sender(env, port, *(["--exec", "cat source"] if source == "command" else [path]))


@pytest.mark.parametrize("size", [0, 1, 2 * MIB + 1])
@pytest.mark.parametrize("sink", SINK_ARGUMENTS)
@pytest.mark.parametrize("source", ["file", "stdin-at-offset", "pipe", "command"])
def test_source_reaches_sink(env, source, sink, size):
    data = make_random_bytes(size)
    receiver = start_receiver(env, "--buffer", "512k", *SINK_ARGUMENTS[sink])
    sender = start_with_source(env, receiver.port, source, data)
    stdout = receiver.expect_exit()
    assert sender.expect_exit() == b""
    assert_same(stdout, data if sink == "stdout" else b"")
    if sink != "stdout":
        assert_committed(env, data)
    assert get_error_lines(sender) == get_error_lines(receiver) == []


def test_dash_is_stdin_and_stdout(env):
    receiver = start_receiver(env, "-o", "-")
    start_sender(env, receiver.port, "-", stdin=PIPE).expect_exit(stdin=b"data")
    assert receiver.expect_exit() == b"data"


def test_file_whose_size_is_reported_as_zero_is_sent_in_full(env):
    receiver = start_receiver(env)
    start_sender(env, receiver.port, "/proc/version").expect_exit()
    assert receiver.expect_exit() == env.open_file("/proc/version").read()


def test_small_writes_are_delivered_while_pipe_stays_open(env):
    receiver = start_receiver(env)
    sender = start_sender(env, receiver.port, stdin=PIPE)
    for data in b"a", b"no line ending", bytes(5000), b"z":
        write_stdin(sender, data)
        assert read_exactly(receiver.stdout.fileno(), len(data)) == data
    sender.expect_exit()
    assert receiver.expect_exit() == b""


@pytest.mark.parametrize(
    "address", ["-U socket", "127.0.0.1:{port}", "localhost {port}", "::1 {port}", "[::1]:{port}"], ids=str
)
def test_address_forms(env, address):
    receiver = env.start("receive", "-o", "out", *address.format(port=0).split()).wait_until_listening()
    env.run("send", *address.format(port=receiver.port).split(), env.write_file("source", DATA))
    receiver.expect_exit()
    assert_committed(env, DATA)


@pytest.mark.parametrize("sink", ["file", "command"])
@pytest.mark.parametrize("address", ["127.0.0.1", "192.0.2.1", "::1"])
def test_receiver_without_host_listens_on_all_addresses(env, sink, address):
    host = Host(env)
    host.run("ip address add 192.0.2.1/32 dev lo")
    receiver = host.start("receive", *SINK_ARGUMENTS[sink], 7000).wait_until_listening()
    host.start("send", address, 7000, env.write_file("source", b"data")).expect_exit()
    receiver.expect_exit()
    assert_committed(env, b"data")


@pytest.mark.parametrize("scheme", ["socks5", "http"])
def test_sender_connects_through_proxy(env, scheme):
    command = "microsocks -i {} -p {{port}}" if scheme == "socks5" else "ncat -l --proxy-type=http {} {{port}}"
    recorder = FaultProxy(env, start_external_server(env, *command.format(HOST).split()).port)
    send_file(env, start_receiver(env, "-o", "out"), "-x", f"{scheme}://{HOST}:{recorder.port}", "--streams", 2)
    assert_committed(env, DATA)
    assert recorder.count_client_bytes() > len(DATA)


def test_allow_admits_only_listed_addresses(env):
    receiver = start_receiver(env, "--allow", "127.0.0.2/32", "-o", "out")
    expect_failure(start_sender(env, receiver.port, "--retry", RETRY_SECONDS), 1)
    send_file(env, receiver, "-s", "127.0.0.2")
    assert_committed(env, DATA)


@pytest.mark.parametrize("stream_count", [1, 3, 16])
def test_streams_sets_connection_count(env, stream_count):
    receiver = start_receiver(env, "-o", "out")
    proxy = FaultProxy(env, receiver.port)
    sender = start_pipe_sender(env, proxy.port, "--streams", stream_count)

    def count_open_connections():
        time.sleep(0.1)
        return sum(connection.is_open for connection in proxy.connections)

    # The sender repeats a connect that is slow, so only the steady count is exact.
    wait_until(lambda: count_open_connections() == count_open_connections() == stream_count, "the stream count")
    finish_pipe_transfer(env, sender, receiver)


@pytest.mark.parametrize(
    "arguments, data, min_ratio, max_ratio",
    [
        pytest.param(["--compress", "never"], TEXT, 1, 1.05, id="never"),
        pytest.param(["--compress", "always"], TEXT, 0, 0.2, id="always"),
        pytest.param(["--compress", "always"], DATA, 1, 1.05, id="always-incompressible"),
        pytest.param(["--compress", "auto", "--limit-rate", "128k"], TEXT, 0, 0.5, id="auto-slow-link"),
        pytest.param(["--limit-rate", "128k"], TEXT, 0, 0.5, id="default-slow-link"),
    ],
)
def test_compress_sets_bytes_on_wire(env, arguments, data, min_ratio, max_ratio):
    receiver = start_receiver(env, "-o", "out")
    proxy = FaultProxy(env, receiver.port)
    send_file(env, receiver, "--streams", 1, *arguments, data=data, port=proxy.port)
    assert_committed(env, data)
    assert min_ratio < proxy.count_client_bytes() / len(data) < max_ratio


@pytest.mark.parametrize("stream_count", [1, 4])
@pytest.mark.parametrize("sender_rate, receiver_rate", [("2M", None), (None, "2M"), ("2M", "1G"), ("1G", "2M")])
def test_lower_limit_rate_covers_all_streams(env, sender_rate, receiver_rate, stream_count):
    receiver = start_receiver(env, "-o", "out", *(["--limit-rate", receiver_rate] if receiver_rate else []))
    start_time = time.monotonic()
    send_file(env, receiver, "--streams", stream_count, *(["--limit-rate", sender_rate] if sender_rate else []))
    assert time.monotonic() - start_time >= len(DATA) / (2 * MIB) - BURST_SECONDS
    assert_committed(env, DATA)


def test_limit_rate_counts_compressed_bytes(env):
    # Uncompressed, this would take 256 s.
    data = bytes(4 * MIB)
    send_file(env, start_receiver(env, "-o", "out"), "--compress", "always", "--limit-rate", "16k", data=data)
    assert_committed(env, data)


def test_directory_is_copied_through_tar(env):
    files = {"tree/large": DATA, "tree/empty": b"", "tree/sub directory/text": TEXT}
    for name in "tree/sub directory", "copy":
        (env.directory / name).mkdir(parents=True)
    for name, data in files.items():
        env.write_file(name, data)
    os.symlink("large", env.directory / "tree/link")
    receiver = start_receiver(env, "--exec", "tar -x -C copy")
    start_sender(env, receiver.port, "--exec", "tar -c tree").expect_exit()
    receiver.expect_exit()
    for name, data in files.items():
        assert_same(read_file(env, f"copy/{name}"), data)
    assert os.readlink(env.directory / "copy/tree/link") == "large"


@pytest.mark.parametrize(
    "line, option",
    [
        ("send --streams 0", "--streams"),
        ("send --streams 17", "--streams"),
        ("send --compress sometimes", "--compress"),
        ("send --buffer 0", "--buffer"),
        ("send --limit-rate 0", "--limit-rate"),
        ("receive --buffer 0", "--buffer"),
        ("receive -o out --exec cat", "--exec"),
        ("receive --overwrite", "--overwrite"),
    ],
)
def test_usage_errors(env, line, option):
    assert option in env.expect_error(*line.split(), HOST, env.reserve_closed_port(), status=2)


def test_file_with_exec_is_status_2(env):
    source = env.write_file("source", b"data")
    assert "--exec" in env.expect_error("send", "--exec", "true", HOST, env.reserve_closed_port(), source, status=2)
