"""listen -k --lines: edge cases that are the same on every transport."""
from harness import HOST, MIB, assert_same, receive_bytes, reset_connection, wait_until
from streams import assert_reset, is_idle_for, read_exactly, send_until_blocked, send_with_eof, wait_until_acknowledged


def test_partial_line_is_buffered_and_terminated_at_eof(env):
    listener = env.start_server("listen", "-k", "--lines")
    slow, fast, resetting = (env.connect(listener.port) for _ in range(3))
    slow.sendall(b"first ")
    send_with_eof(fast, b"dos\r\nno end")
    assert read_exactly(listener.stdout.fileno(), 12) == b"dos\r\nno end\n"
    resetting.sendall(b"cut")
    wait_until_acknowledged(resetting)
    reset_connection(resetting)
    listener.wait_for_stderr("failed")
    slow.sendall(b"half\n")
    assert read_exactly(listener.stdout.fileno(), 11) == b"first half\n"


def test_line_over_16_mib_resets_only_its_peer(env):
    listener = env.start_server("listen", "-k", "--lines")
    env.run("connect", HOST, listener.port, stdin=b"before\n" + bytes(16 * MIB + 1), status=3)
    listener.wait_for_stderr("longer than 16 MiB")
    env.run("connect", HOST, listener.port, stdin=b"after\n")
    assert read_exactly(listener.stdout.fileno(), 13) == b"before\nafter\n"


def test_blocked_stdout_pauses_peers_and_defers_close(env):
    listener = env.start_server("listen", "-k", "--lines")
    bulk_sender, short_sender = env.connect(listener.port), env.connect(listener.port)
    sent = send_until_blocked(bulk_sender, (b"x" * 99 + b"\n") * 600_000)
    send_with_eof(short_sender, b"brief\n")
    assert is_idle_for(short_sender)
    output = read_exactly(listener.stdout.fileno(), len(sent) // 100 * 100 + 6)
    assert_same(output.replace(b"brief\n", b""), sent[: len(sent) // 100 * 100])
    assert receive_bytes(short_sender) == b""


def test_write_error_resets_sender(env):
    listener = env.start_server("listen", "-k", "--lines", stdout=env.open_file("/dev/full", "wb"))
    env.run("connect", HOST, listener.port, stdin=b"lost", status=3)
    listener.expect_exit(4)


def test_partial_line_of_reset_peer_is_logged_not_written(env):
    process = env.start_server("listen", "-k", "--lines")
    peer = env.connect(process.port)
    peer.sendall(b"whole\n\x1b" + b"x" * 299)
    wait_until_acknowledged(peer)
    reset_connection(peer)
    process.wait_for_stderr(r"partial line of 300 bytes was not written: '\\x1bx{199}'\.\.\.\n")
    process.terminate()
    assert process.expect_exit() == b"whole\n"


def test_total_partial_line_limit_resets_largest_peer(env):
    process = env.start_server("listen", "-k", "--lines")
    sizes = [16 * MIB] + [15 * MIB] * 16
    peers = [env.connect(process.port) for _ in sizes]
    for peer, size in zip(peers, sizes):
        peer.sendall(bytes(size))
    wait_until(lambda: env.get_stats(process)["buffered_input_bytes"] == 256 * MIB, "the limit to be reached")
    assert b"buffered input: 256 MiB" in env.run("stats", process.pid)
    env.connect(process.port).sendall(b"x")
    assert_reset(peers[0])
    process.wait_for_stderr("exceed 256 MiB")
    assert env.get_stats(process)["buffered_input_bytes"] == 240 * MIB + 1
