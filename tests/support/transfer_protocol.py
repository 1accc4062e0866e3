"""A scripted peer for docs/transfer-protocol.md. `loopcat connect --psk` or `listen --psk` provides its TLS."""
import enum
import struct
from collections import namedtuple

from harness import HOST, MIB, PIPE
from streams import read_exactly, write_stdin
from transfers import compute_checksum

VERSION = 1
SENDER_MAGIC, RECEIVER_MAGIC = b"loopcat-send", b"loopcat-recv"
MAX_CHUNK_BYTES = 262_144
NOT_REGULAR_FILE = 2**64 - 1
WINDOW_BYTES = MIB

Type = enum.IntEnum("Type", "HELLO WELCOME REFUSAL CHECKPOINT START CHUNK ACK KEEP_ALIVE END COMMITTED ABORT CLOSE")
FIELD_COUNTS = dict(zip(Type, [5, 4, 0, 3, 1, 2, 2, 0, 3, 0, 0, 0]))
Message = namedtuple("Message", "type fields rest")


def encode_frame(message_type, *fields, rest=b""):
    body = struct.pack(f">{len(fields)}Q", *fields) + rest
    return struct.pack(">BI", message_type, len(body)) + body


def encode_hello(session_id=0, buffer_bytes=WINDOW_BYTES):
    return encode_frame(Type.HELLO, 1234, session_id, buffer_bytes, NOT_REGULAR_FILE, 0)


def encode_chunk(offset, data):
    return encode_frame(Type.CHUNK, offset, len(data), rest=data)


def compute_digest_fields(data):
    return divmod(int(compute_checksum(data), 16), 2**64)


def encode_end(data):
    return encode_frame(Type.END, len(data), *compute_digest_fields(data))


def compress_zeros(size):
    """Returns a zstd frame (RFC 8878) with no content size and one RLE block of `size` zero bytes, at most 128 KiB."""
    return b"\x28\xb5\x2f\xfd\x00\x38" + (size << 3 | 0b011).to_bytes(3, "little") + b"\0"


class ScriptedPeer:
    def __init__(self, process):
        self.process = process

    def send(self, *frames):
        write_stdin(self.process, b"".join(frames))

    def _read(self, count):
        return read_exactly(self.process.stdout.fileno(), count)

    def exchange_preambles(self, magic, peer_magic, version=VERSION):
        self.send(magic + struct.pack(">I", version))
        assert self._read(16) == peer_magic + struct.pack(">I", VERSION)

    def read_message(self, *expected_types):
        """Returns the next message of one of `expected_types`, and skips the others."""
        while True:
            message_type, length = struct.unpack(">BI", self._read(5))
            body, field_count = self._read(length), FIELD_COUNTS[message_type]
            if message_type in expected_types:
                return Message(message_type, struct.unpack_from(f">{field_count}Q", body), body[8 * field_count :])

    def acknowledge_abort(self):
        """Answers the peer's abort, and returns its reason."""
        reason = self.read_message(Type.ABORT).rest.decode()
        self.send(encode_frame(Type.CLOSE))
        return reason


class ScriptedSender(ScriptedPeer):
    def __init__(self, env, port, version=VERSION):
        super().__init__(env.start("connect", "--psk", HOST, port, stdin=PIPE))
        self.exchange_preambles(SENDER_MAGIC, RECEIVER_MAGIC, version)

    def open_session(self, **hello_fields):
        """Sends hello, waits for welcome and start, and returns the fields of welcome."""
        self.send(encode_hello(**hello_fields))
        welcome = self.read_message(Type.WELCOME)
        assert self.read_message(Type.START).fields == (0,)
        return welcome.fields


class ScriptedReceiver(ScriptedPeer):
    """Accepts one connection, so the sender needs --streams 1."""

    def __init__(self, env):
        super().__init__(env.start_server("listen", "--psk", stdin=PIPE))
        self.port = self.process.port

    def read_hello(self):
        self.exchange_preambles(RECEIVER_MAGIC, SENDER_MAGIC)
        return self.read_message(Type.HELLO)

    def send_welcome(self, comparison_bytes=0):
        self.send(encode_frame(Type.WELCOME, 5678, WINDOW_BYTES, 0, comparison_bytes))
