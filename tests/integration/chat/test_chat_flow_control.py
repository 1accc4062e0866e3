"""Chat server flow control: slow readers, queue limits, many members, and shutdown."""
import selectors
import signal
import socket
import time

import pytest
from chat_helpers import ChatMember
from harness import (
    HOST,
    MIB,
    SANITIZED,
    TIMEOUT_SECONDS,
    assert_same,
    receive_bytes,
    receive_line,
    run_in_thread,
    wait_until,
)

TEXT = "x" * 1000


@pytest.fixture
def room(env):
    return env.start_server("chat", "-l", "--drain", TIMEOUT_SECONDS)


def make_numbered_lines(count):
    return [f"{n} {TEXT}" for n in range(count)]


def send_lines_async(member, texts):
    return run_in_thread(member.send, "\n".join(texts) + "\n")


def assert_peak_memory_below(room, limit_mib):
    assert SANITIZED or room.get_status_field("VmHWM") < limit_mib * 1024


def connect_with_small_buffer(env, room):
    """Connects a member with a 16 KiB SO_RCVBUF, so that its unread data queues in the server."""
    sock = env.enter_context(socket.socket())
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)
    sock.settimeout(TIMEOUT_SECONDS)
    sock.connect((HOST, room.port))
    receive_line(sock)
    return sock


def parse_messages(data):
    return [line for line in data.decode().splitlines() if not line.startswith("* ")]


def test_stalled_members_are_reset_and_share_one_buffer(env, room):
    ada, bob = ChatMember(env, room.port, "ada"), ChatMember(env, room.port)
    stalled_members = [connect_with_small_buffer(env, room) for _ in range(40)]
    texts = make_numbered_lines(20_000)
    send_lines_async(ada, texts)
    assert all(bob.read_message() == "<ada> " + text for text in texts)
    for sock in stalled_members:
        ada.wait_for_notice("left: dropped for not reading")
        with pytest.raises(ConnectionResetError):
            receive_bytes(sock)
    assert_peak_memory_below(room, 32)


def test_slow_reader_pauses_sender_without_loss(env, room):
    ada, slow_member = ChatMember(env, room.port, "ada"), connect_with_small_buffer(env, room)
    texts = make_numbered_lines(60_000)
    send_future = send_lines_async(ada, texts)
    received = b""
    # Read far slower than the sender writes, for longer than the server's stall timeout.
    for _ in range(60):
        received += receive_bytes(slow_member, 32768)
        time.sleep(0.05)
    assert not send_future.done()
    assert ChatMember(env, room.port).greeting.startswith("* Welcome")
    remaining = run_in_thread(receive_bytes, slow_member)
    send_future.result()
    ada.send("/quit\n")
    ada.reader.read()
    slow_member.shutdown(socket.SHUT_WR)
    assert_same(parse_messages(received + remaining.result()), ["<ada> " + text for text in texts])
    assert_peak_memory_below(room, 32)


def test_slow_reader_pauses_only_flooding_member(env, room):
    flooder, slow_member = ChatMember(env, room.port), connect_with_small_buffer(env, room)
    ada, bob = ChatMember(env, room.port, "ada"), ChatMember(env, room.port)
    run_in_thread(ada.reader.read)
    greeting = run_in_thread(lambda: next(line for line in bob.reader if line.startswith(b"<ada>")))
    send_future = send_lines_async(flooder, make_numbered_lines(60_000))

    def read_slowly():
        receive_bytes(slow_member, 16384)
        time.sleep(0.05)

    # buffered_input_bytes exceeds the 8192-byte line limit only while reads from the flooder are paused.
    wait_until(lambda: read_slowly() or env.get_stats(room)["buffered_input_bytes"] > 8192, "the flooder to be paused")
    ada.send("hello\n")
    wait_until(lambda: read_slowly() or greeting.done(), "the greeting")
    assert greeting.result() == b"<ada> hello\n" and not send_future.done()
    ada.socket.shutdown(socket.SHUT_RDWR)
    flooder.socket.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize("termination", ["quit", "half-close"])
def test_leaving_member_with_unread_data_is_reset(env, room, termination):
    ada, leaving_member = ChatMember(env, room.port, "ada"), connect_with_small_buffer(env, room)
    send_lines_async(ada, make_numbered_lines(200) + ["/who"])
    ada.wait_for_notice("here:")
    leaving_member.sendall(b"/quit\n") if termination == "quit" else leaving_member.shutdown(socket.SHUT_WR)
    wait_until(lambda: env.get_stats(room)["connections_open"] == 1, "the member to be released")
    with pytest.raises(ConnectionResetError):
        receive_bytes(leaving_member)


def test_history_is_limited_in_bytes(env):
    room = env.start_server("chat", "-l", "--history", 100_000)
    env.run("chat", "--nick", "ci", HOST, room.port, stdin=b"".join(b"%08000d\n" % index for index in range(9000)))
    line_count = 64 * MIB // len(f"<ci> {0:08000}\n")
    assert env.get_stats(room)["history_bytes"] == line_count * 8006
    assert ChatMember(env, room.port).read_message() == f"<ci> {9000 - line_count:08000}"


def test_leaving_client_with_blocked_stdout_is_not_reset(env):
    room = env.start_server("chat", "-l", "--history", 100_000)
    env.run("chat", HOST, room.port, stdin="\n".join(make_numbered_lines(20_000)).encode())
    client = env.start("chat", HOST, room.port, stdin=env.open_input(b"hi\n"))
    wait_until(lambda: [env.get_stats(room)[key] for key in ("connections_total", "connections_open")] == [2, 0])
    assert len(parse_messages(client.expect_exit())) == 20_000


def test_partial_line_at_shutdown_causes_reset(env, room):
    member = ChatMember(env, room.port)
    member.send("/who\nhalf a line")
    member.wait_for_notice("here:")
    room.terminate()
    with pytest.raises(ConnectionResetError):
        member.reader.read()


def test_command_replies_count_toward_queue_limit(env, room):
    ada, requester = ChatMember(env, room.port, "ada"), connect_with_small_buffer(env, room)
    run_in_thread(requester.sendall, b"/help\n" * MIB)
    ada.wait_for_notice("guest2 left: dropped for not reading")
    assert_peak_memory_below(room, 32)


def test_own_messages_do_not_count_toward_queue_limit(env, room):
    ada, stalled_member = ChatMember(env, room.port, "ada"), connect_with_small_buffer(env, room)
    texts = make_numbered_lines(3900)
    send_lines_async(ada, texts).result()
    ada.send("/who\n")
    ada.wait_for_notice("here:")
    run_in_thread(stalled_member.sendall, f"{TEXT}\n".encode() * 40_000 + b"/quit\n")
    assert all(ada.read_line() == "<guest2> " + TEXT for _ in range(40_000))
    assert_same(parse_messages(receive_bytes(stalled_member)), ["<ada> " + text for text in texts])
    assert_peak_memory_below(room, 32)


@pytest.mark.parametrize("termination", ["half-close", "signal"])
def test_queued_messages_are_flushed_before_close(env, room, termination):
    ada, lagging_member = ChatMember(env, room.port, "ada"), connect_with_small_buffer(env, room)
    texts = make_numbered_lines(4000)
    send_lines_async(ada, texts + ["/who"])
    ada.wait_for_notice("here:")
    if termination == "signal":
        room.send_signal(signal.SIGTERM)
        ada.wait_for_notice("closing")
    else:
        lagging_member.shutdown(socket.SHUT_WR)
        ada.wait_for_notice("guest2 left")
        ada.send("too late\n")
    assert_same(parse_messages(receive_bytes(lagging_member)), ["<ada> " + text for text in texts])


def test_message_sent_during_shutdown_causes_reset(env, room):
    ada, sender = ChatMember(env, room.port, "ada"), connect_with_small_buffer(env, room)
    send_lines_async(ada, make_numbered_lines(1000) + ["/who"])
    ada.wait_for_notice("here:")
    room.send_signal(signal.SIGTERM)
    ada.wait_for_notice("closing")
    sender.sendall(b"never broadcast\n")
    with pytest.raises(ConnectionResetError):
        receive_bytes(sender)
    room.expect_exit()


def test_many_members_join_receive_and_leave(env, room):
    member_count = min(1500, env.raise_descriptor_limit() - 100)
    host = ChatMember(env, room.port, "host")
    clients = [env.connect(room.port) for _ in range(member_count)]
    host.wait_for_notice(f"guest{member_count + 1} joined")
    host.send("/who\nall here?\n")
    listed = []
    while len(listed) <= member_count:
        line = host.wait_for_notice(f"* {member_count + 1} here:")
        assert len(line) <= 8192
        listed += line.split()[3:]
    assert sorted(listed) == sorted(["host"] + [f"guest{n + 2}" for n in range(member_count)])

    with selectors.DefaultSelector() as selector:
        for sock in clients:
            selector.register(sock, selectors.EVENT_READ, bytearray())
        while selector.get_map():
            for key, _ in wait_until(lambda: selector.select(0)):
                key.data.extend(key.fileobj.recv(MIB))
                if b"\n<host> all here?\n" in key.data:
                    selector.unregister(key.fileobj)
    for sock in clients:
        sock.close()
    assert len({host.wait_for_notice(" left") for _ in clients}) == member_count
