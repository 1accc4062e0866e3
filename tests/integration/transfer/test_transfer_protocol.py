"""Each command against a scripted peer: the wire format in docs/transfer-protocol.md, and invalid input."""
import re
import struct

import pytest
from harness import PIPE, assert_same
from streams import is_running_after
from transfer_protocol import (
    MAX_CHUNK_BYTES,
    NOT_REGULAR_FILE,
    RECEIVER_MAGIC,
    SENDER_MAGIC,
    WINDOW_BYTES,
    ScriptedReceiver,
    ScriptedSender,
    Type,
    compress_zeros,
    compute_digest_fields,
    encode_chunk,
    encode_end,
    encode_frame,
    encode_hello,
)
from transfers import (
    DATA,
    FIRST_PART,
    assert_committed,
    assert_not_committed,
    expect_failure,
    send_file,
    start_receiver,
    start_sender,
    wait_for_size,
)

UNSAFE_REASON = b"before\x1b[2J\x1b]0;title\x07\r\nloopcat: second line\xc2\x9b\xff\0after"
BOTH_VERSIONS = r"version 77\b.*version 1\b"
START = encode_frame(Type.START, 0)
# The frames, and a pattern for the error line.
INVALID_SENDER_INPUT = {
    "offset-past-window": (encode_chunk(WINDOW_BYTES + 4, b"x"), "offset"),
    "offset-overflow": (encode_chunk(2**64 - 1, b"xx"), "offset"),
    "size-zero": (encode_frame(Type.CHUNK, 4, 0), "chunk"),
    "size-too-large": (encode_frame(Type.CHUNK, 4, MAX_CHUNK_BYTES + 1, rest=b"x"), "size"),
    "data-longer-than-size": (encode_frame(Type.CHUNK, 4, 1, rest=b"xx"), "size"),
    "frame-too-long": (struct.pack(">BI", Type.CHUNK, 2**32 - 1), "4294967295 bytes"),
    "frame-too-short": (encode_frame(Type.END, 4), "8 bytes"),
    "reason-too-long": (encode_frame(Type.ABORT, rest=b"x" * 1025), "1025 bytes"),
    "type-zero": (encode_frame(0), "type is 0"),
    "type-unknown": (encode_frame(99), "type is 99"),
    "type-of-receiver": (encode_frame(Type.COMMITTED), "unexpected committed"),
    "decompresses-past-size": (encode_frame(Type.CHUNK, 4, 100, rest=compress_zeros(100_000)), "decompresses"),
    "decompresses-short": (encode_frame(Type.CHUNK, 4, 100, rest=compress_zeros(99)), "decompresses"),
    "not-zstd": (encode_frame(Type.CHUNK, 4, 100, rest=b"not compressed"), "zstd"),
    "end-before-written-offset": (encode_frame(Type.END, 3, 0, 0), "size"),
    "wrong-checksum": (encode_frame(Type.END, 4, 1, 2), "checksum"),
}
INVALID_RECEIVER_INPUT = {
    "start-offset": (encode_frame(Type.START, 5), "offset"),
    "ack-offset": (START + encode_frame(Type.ACK, 2**63, 0), "offset"),
    "ack-chunk-count": (START + encode_frame(Type.ACK, 0, 99), "chunks"),
    "early-committed": (START + encode_frame(Type.COMMITTED), "committed"),
    "frame-too-long": (struct.pack(">BI", Type.ACK, 2**32 - 1), "4294967295 bytes"),
    "type-unknown": (encode_frame(99), "type is 99"),
    "type-of-sender": (encode_chunk(0, b"x"), "unexpected chunk"),
}


def start_with_scripted_sender(env, *arguments):
    receiver = start_receiver(env, *arguments)
    sender = ScriptedSender(env, receiver.port)
    sender.open_session()
    return receiver, sender


def start_with_scripted_receiver(env, *arguments):
    receiver = ScriptedReceiver(env)
    return start_sender(env, receiver.port, "--streams", 1, *arguments, stdin=PIPE), receiver


def assert_reason_is_escaped(process):
    assert not re.search(rb"[\x00-\x09\x0b-\x1f\x7f\xff]|\xc2[\x80-\x9f]", process.log.read_bytes())


def test_receiver_accepts_reordered_repeated_and_compressed_chunks(env):
    data = b"0123456789" + bytes(1000)
    receiver, sender = start_with_scripted_sender(env, "-o", "out")
    sender.send(encode_end(data), encode_frame(Type.CHUNK, 10, 1000, rest=compress_zeros(1000)))
    sender.send(*(encode_chunk(start, data[start:end]) for start, end in [(6, 10), (6, 10), (3, 8), (0, 4)]))
    sender.read_message(Type.COMMITTED)
    assert_committed(env, data)
    assert is_running_after(receiver)
    sender.send(encode_frame(Type.CLOSE))
    sender.read_message(Type.CLOSE)
    receiver.expect_exit()


def test_part_file_holds_only_contiguous_prefix(env):
    receiver, sender = start_with_scripted_sender(env, "-o", "out")
    sender.send(encode_chunk(2000, DATA[2000:3000]), encode_chunk(0, DATA[:1000]))
    while sender.read_message(Type.ACK).fields != (1000, 2):
        pass
    receiver.kill()
    receiver.wait()
    assert assert_not_committed(env) == 1000


@pytest.mark.parametrize("buffer_bytes, window_bytes", [(100_000, 100_000), (2**30, 2**21)])
def test_welcome_has_smaller_buffer_and_rate_limit(env, buffer_bytes, window_bytes):
    receiver = start_receiver(env, "--buffer", "2M", "--limit-rate", 12345)
    assert ScriptedSender(env, receiver.port).open_session(buffer_bytes=buffer_bytes)[1:] == (window_bytes, 12345, 0)


def test_committed_is_repeated_on_new_connection(env):
    receiver = start_receiver(env, "-o", "out")
    first_connection = ScriptedSender(env, receiver.port)
    session_id = first_connection.open_session()[0]
    first_connection.send(encode_chunk(0, b"data"), encode_end(b"data"))
    first_connection.read_message(Type.COMMITTED)
    first_connection.process.kill()
    expect_failure(start_sender(env, receiver.port), 1, "another sender")
    second_connection = ScriptedSender(env, receiver.port)
    second_connection.send(encode_hello(session_id))
    second_connection.read_message(Type.COMMITTED)
    second_connection.send(encode_frame(Type.CLOSE))
    receiver.expect_exit()
    assert_committed(env, b"data")


def test_sender_follows_documented_format(env):
    source = env.write_file("source", FIRST_PART)
    sender, receiver = start_with_scripted_receiver(env, "--compress", "never", "--buffer", "2M", source)
    assert receiver.read_hello().fields[1:] == (0, 2**21, len(FIRST_PART), 0)
    receiver.send_welcome(comparison_bytes=100_000)
    for index, size in enumerate([65_536, 100_000]):
        assert receiver.read_message(Type.CHECKPOINT).fields == (index, *compute_digest_fields(FIRST_PART[:size]))
    receiver.send(encode_frame(Type.START, 65_536))
    data, end, chunk_count = FIRST_PART[:65_536], None, 0
    while not end or len(data) < len(FIRST_PART):
        message = receiver.read_message(Type.CHUNK, Type.END)
        if message.type == Type.END:
            end = message
            continue
        assert message.fields == (len(data), len(message.rest))
        data, chunk_count = data + message.rest, chunk_count + 1
        receiver.send(encode_frame(Type.ACK, len(data), chunk_count))
    assert_same(data, FIRST_PART)
    assert end.fields == (len(data), *compute_digest_fields(data))
    assert is_running_after(sender)
    receiver.send(encode_frame(Type.COMMITTED))
    receiver.read_message(Type.CLOSE)
    receiver.send(encode_frame(Type.CLOSE))
    sender.expect_exit()


def test_other_version_of_sender_is_logged_and_does_not_end_receiver(env):
    receiver = start_receiver(env, "-o", "out")
    ScriptedSender(env, receiver.port, version=77)
    receiver.wait_for_stderr(BOTH_VERSIONS)
    send_file(env, receiver)
    assert_committed(env, DATA)


def test_other_version_of_receiver_is_status_1(env):
    sender, receiver = start_with_scripted_receiver(env)
    receiver.exchange_preambles(RECEIVER_MAGIC, SENDER_MAGIC, version=77)
    expect_failure(sender, 1, BOTH_VERSIONS)


@pytest.mark.parametrize("frames, pattern", INVALID_SENDER_INPUT.values(), ids=INVALID_SENDER_INPUT)
def test_invalid_input_fails_receiver(env, frames, pattern):
    receiver, sender = start_with_scripted_sender(env, "-o", "out")
    sender.send(encode_chunk(0, b"data"))
    wait_for_size(env, "out.part", 4)
    sender.send(frames)
    assert re.search(pattern, sender.acknowledge_abort())
    expect_failure(receiver, 3, pattern)
    assert assert_not_committed(env, b"data") == 4


def test_command_does_not_read_eof_after_wrong_checksum(env):
    receiver, sender = start_with_scripted_sender(env, "--exec", "trap '' TERM; cat > out; touch eof")
    sender.send(encode_chunk(0, b"data"))
    wait_for_size(env, "out", 4)
    sender.send(encode_end(b"date"))
    sender.acknowledge_abort()
    expect_failure(receiver, 3, "checksum")
    assert not (env.directory / "eof").exists()


@pytest.mark.parametrize(
    "frame",
    [encode_frame(99), encode_chunk(0, b"x"), encode_frame(Type.ABORT), encode_hello(7), encode_hello(0, 0)],
    ids=["type-unknown", "chunk", "abort", "unknown-session", "empty-buffer"],
)
def test_invalid_input_before_admission_closes_only_its_connection(env, frame):
    receiver = start_receiver(env, "-o", "out")
    ScriptedSender(env, receiver.port).send(frame)
    receiver.wait_for_stderr("rejected")
    send_file(env, receiver)
    assert_committed(env, DATA)


@pytest.mark.parametrize("frames, pattern", INVALID_RECEIVER_INPUT.values(), ids=INVALID_RECEIVER_INPUT)
def test_invalid_input_fails_sender(env, frames, pattern):
    sender, receiver = start_with_scripted_receiver(env)
    assert receiver.read_hello().fields[3] == NOT_REGULAR_FILE
    receiver.send_welcome()
    receiver.send(frames)
    assert re.search(pattern, receiver.acknowledge_abort())
    expect_failure(sender, 3, pattern)


def test_receiver_escapes_reason(env):
    receiver, sender = start_with_scripted_sender(env, "-o", "out")
    sender.send(encode_frame(Type.ABORT, rest=UNSAFE_REASON))
    expect_failure(receiver, 3, "before.*after")
    assert_reason_is_escaped(receiver)
    assert_not_committed(env)


@pytest.mark.parametrize("message_type, status", [(Type.REFUSAL, 1), (Type.ABORT, 3)], ids=["refusal", "abort"])
def test_sender_escapes_reason(env, message_type, status):
    sender, receiver = start_with_scripted_receiver(env)
    receiver.read_hello()
    if message_type == Type.ABORT:
        receiver.send_welcome()
    receiver.send(encode_frame(message_type, rest=UNSAFE_REASON))
    expect_failure(sender, status, "before.*after")
    assert_reason_is_escaped(sender)
