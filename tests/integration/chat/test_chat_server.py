"""The chat server: protocol, history and transcript."""
import os
import random
import re
import signal
import socket

import pytest
from chat_helpers import ChatMember
from harness import HOST, MIB, reset_connection, run_in_thread, wait_until


@pytest.fixture
def room(env):
    return env.start_server("chat", "-l")


@pytest.fixture
def member_pair(env, room):
    ada, bob = ChatMember(env, room.port, "ada"), ChatMember(env, room.port, "bob")
    ada.wait_for_notice("is now known as bob")
    return ada, bob


def test_greeting_and_membership_notices(env, room):
    ada = ChatMember(env, room.port, "ada")
    guest = ChatMember(env, room.port)
    assert guest.greeting.startswith("* Welcome! You are guest2.")
    guest.send("hi\n/nick Bob\n/quit\nignored\n")
    expected = ["* guest2 joined", "<guest2> hi", "* guest2 is now known as Bob", "* Bob left"]
    assert [ada.read_line() for _ in expected] == expected
    assert guest.reader.read() == b"* guest2 is now known as Bob\n"


@pytest.mark.parametrize(
    "sent, expected",
    [
        ("héllo\t世界 🐈\r\n".encode(), "héllo\t世界 🐈"),
        (b"a\r<bob> b\x1b[2J\x00\x7f\n", "a\ufffd<bob> b\ufffd[2J\ufffd\ufffd"),
        (b"\xc2\x9b \xff \xc0\xaf \xed\xa0\x80\n", "\ufffd \ufffd \ufffd\ufffd \ufffd\ufffd\ufffd"),
        (b"\n\r\n  indented\n", "  indented"),
        (b"//nick\n", "/nick"),
        ("//nick\r\n".encode("utf-8-sig"), "/nick"),
        (b"/usr/bin/ld: cannot find -lz\n", "/usr/bin/ld: cannot find -lz"),
        (b"x" * 8192 + b"\r\n", "x" * 8192),
    ],
    ids=["utf-8", "controls", "invalid", "blank", "slashes", "bom", "path", "longest"],
)
def test_broadcast_text_is_sanitized(member_pair, sent, expected):
    ada, bob = member_pair
    ada.send(sent)
    assert bob.read_line() == "<ada> " + expected


@pytest.mark.parametrize(
    "sent, notice",
    [
        ("x" * 8193, "too long"),
        ("x" * 3 * MIB, "too long"),
        ("/nick BOB", "taken"),
        ("/nick", "Invalid nick"),
        ("/nick a b", "Invalid nick"),
        ("/nick é\x1b", "Invalid nick 'é\ufffd'"),
        ("/nick " + "n" * 33, "Invalid nick"),
        ("/nick ada", "already"),
        ("/dance", "Unknown command '/dance'"),
        ("/msg eve hello", "Nobody here is called 'eve'"),
        ("/msg bob ", "Usage"),
        ("/WHO \r", "2 here: ada bob"),
    ],
    ids=lambda text: ascii(text[:12]),
)
def test_command_reply_is_sent_once_to_sender_only(member_pair, sent, notice):
    ada, bob = member_pair
    ada.send(sent + "\nafter\n")
    assert bob.read_line() == "<ada> after"
    bob.send("reply\n")
    assert re.match(r"\* .*" + re.escape(notice), ada.read_line())
    assert ada.read_line() == "<bob> reply"


def test_help_lists_every_command(member_pair):
    ada, _ = member_pair
    ada.send("/help\n/quit\n")
    assert re.findall(rb"(?m)^\* (/\w+)", ada.reader.read()) == b"/nick /who /msg /help /quit".split()


def test_nick_can_change_case_and_is_released_on_reset(env, room, member_pair):
    ada, bob = member_pair
    ada.send("/nick  ADA \n")
    assert bob.read_line() == "* ada is now known as ADA"
    ada.reader.close()
    reset_connection(ada.socket)
    assert bob.read_line() == "* ADA left"
    bob.send("/nick ada\n/nick guest3\n")
    bob.wait_for_notice("ada is now known as guest3")
    assert "guest4" in ChatMember(env, room.port).greeting


def test_eof_terminates_last_line_and_reply_is_sent(member_pair):
    ada, bob = member_pair
    ada.send("last line\n/who")
    ada.socket.shutdown(socket.SHUT_WR)
    assert ada.reader.read() == b"* 2 here: ada bob\n"
    assert [bob.read_line(), bob.read_line()] == ["<ada> last line", "* ada left"]


@pytest.mark.parametrize("seed", range(3))
def test_members_receive_messages_in_same_order(env, room, seed):
    nicks = [f"m{index}" for index in range(4)]
    members = [ChatMember(env, room.port, nick) for nick in nicks]
    observer = ChatMember(env, room.port)
    rng = random.Random(seed)
    scripts = {
        nick: [(rng.choice([None] * 8 + nicks), f"{n}{'é' * rng.choice([1, 30, 4000])}") for n in range(300)]
        for nick in nicks
    }

    def send_script(member, script, rng):
        data = "".join(
            (f"/msg {recipient} " if recipient else "") + text + rng.choice(["\n", "\r\n"])
            for recipient, text in script
        )
        data = (data + "done\n").encode()
        while data:
            size = rng.choice([1, 7, 500, 20000])
            member.send(data[:size])
            data = data[size:]

    def receive_messages(member, sender_count):
        received = []
        while sender_count:
            received.append(member.read_message())
            sender_count -= received[-1].endswith("> done")
        member.send("/quit\n")
        return received

    send_futures = [
        run_in_thread(send_script, member, scripts[nick], random.Random(seed)) for member, nick in zip(members, nicks)
    ]
    observed_order = receive_messages(observer, len(nicks))
    for future in send_futures:
        future.result()
    for member, nick in zip(members, nicks):
        received = receive_messages(member, len(nicks) - 1) + member.read_messages_until_eof()
        assert [line for line in received if line[0] == "<"] == [line for line in observed_order if line[1:3] != nick]
        for sender, script in scripts.items():
            expected = [
                f"[{sender}] {text}" if recipient else f"<{sender}> {text}"
                for recipient, text in script + [(None, "done")]
                if recipient == nick or (not recipient and sender != nick)
            ]
            assert [line for line in received if line[1:3] == sender] == expected


def test_history_replays_last_public_messages(env):
    room = env.start_server("chat", "-l", "--history", 30)
    ada = ChatMember(env, room.port, "ada")
    texts = [f"{n} {'x' * 5000}" for n in range(50)]
    ada.send("\n".join(texts) + "\n/msg ada secret\n")
    assert ada.read_line() == "[ada] secret"
    late_member = ChatMember(env, room.port)
    ada.send("live\n")
    assert [late_member.read_line() for _ in range(31)] == [f"<ada> {text}" for text in texts[20:] + ["live"]]


def test_transcript_appends_timestamped_public_lines(env):
    log = env.write_file("room.log", b"earlier\n")
    room = env.start_server("chat", "-l", "--log", log)
    ada = ChatMember(env, room.port, "ada")
    ada.send("hello\n/msg ada secret\n")
    ada.read_message()
    wait_until(lambda: "hello" in log.read_text())
    room.send_signal(signal.SIGTERM)
    room.expect_exit()
    lines = ["* guest1 joined", "* guest1 is now known as ada", "<ada> hello", "* The room is closing"]
    timestamp = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ "
    assert re.fullmatch("earlier\n" + "".join(f"{timestamp}{re.escape(line)}\n" for line in lines), log.read_text())
    assert "loopcat:" not in room.read_stderr()


def test_transcript_write_error_is_reported(env):
    assert "no/such: No such file" in env.expect_error("chat", "-l", "--log", "no/such", HOST, 0, status=1)
    room = env.start_server("chat", "-l", "--log", "/dev/full")
    ada, bob = ChatMember(env, room.port, "ada"), ChatMember(env, room.port)
    room.wait_for_stderr("cannot write the transcript /dev/full: No space left")
    ada.send("still here\n")
    assert bob.read_message() == "<ada> still here"
    room.terminate()
    room.expect_exit(4)


def test_transcript_keeps_every_line_of_flood(env):
    room = env.start_server("chat", "-l", "--log", "room.log")
    count = 650_000
    env.run("chat", "--nick", "n" * 32, HOST, room.port, stdin=b"x\n" * count)
    room.send_signal(signal.SIGTERM)
    room.expect_exit()
    assert (env.directory / "room.log").read_bytes().count(b"> x\n") == count


def test_blocked_transcript_drops_and_counts_lines(env):
    os.mkfifo(env.directory / "slow")
    fifo_reader = env.enter_context(open(os.open(env.directory / "slow", os.O_RDONLY | os.O_NONBLOCK), "rb"))
    room = env.start_server("chat", "-l", "--log", "slow")
    os.set_blocking(fifo_reader.fileno(), True)
    ada, bob = ChatMember(env, room.port, "ada"), ChatMember(env, room.port)
    count, text = 5000, "x" * 8000
    run_in_thread(ada.send, f"{text}\n" * count)
    assert all(bob.read_message() == "<ada> " + text for _ in range(count))
    room.wait_for_stderr("32.0 MiB behind")
    written = run_in_thread(fifo_reader.read)
    missing = int(room.wait_for_stderr(r"(\d+) lines are missing")[1])
    room.send_signal(signal.SIGTERM)
    room.expect_exit(4)
    assert written.result().count(b"<ada>") == count - missing
    assert b"* %d lines are missing here" % missing in written.result()
