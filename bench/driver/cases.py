"""The table of benchmark cases."""
from dataclasses import replace

from . import tool_commands as tools
from .model import AVAILABLE_CORES, CLIENT_CORES, GIB, KIB, MIB, Case
from .server_cases import ServerCase
from .startup_cases import PortScanCase, RepeatedRunCase
from .transfer_cases import TransferCase


def make_server_case(
    name: str, summary: str, commands: dict[str, str], mode: str, connection_count: int, unit: str
) -> ServerCase:
    return ServerCase(
        name=name, summary=summary, unit=unit, commands=commands, mode=mode, connection_count=connection_count
    )


def make_chat_case(member_count: int) -> ServerCase:
    summary = "80-byte lines delivered to {size} members"
    case = make_server_case(f"chat-{member_count}", summary, tools.CHAT_SERVERS, "fanout", member_count, "lines/s")
    return replace(case, message_bytes=80)


def make_latency_case(interval_ms: int) -> ServerCase:
    summary = f"Median latency of a message every {interval_ms} ms"
    case = make_server_case(f"poll-{interval_ms}ms", summary, tools.BUSY_POLL_SERVERS, "paced", 1, "s")
    return replace(case, mode_argument=str(interval_ms * 1000), metric="p50")


def make_transfer_case(name: str, summary: str, senders: dict[str, str], total_bytes: int = GIB) -> TransferCase:
    return TransferCase(
        name=name, summary=summary, commands=senders, receiver_commands=tools.RECEIVERS, total_bytes=total_bytes
    )


def make_small_transfer_case(size_unit: str, message_bytes: int, run_count: int) -> RepeatedRunCase:
    return RepeatedRunCase(
        name=f"small-1{size_unit[0].lower()}",
        summary=f"Start, send 1 {size_unit}, receive the echo and exit, {{size}} times",
        commands=tools.ECHO_CLIENTS,
        run_count=run_count,
        message_bytes=message_bytes,
    )


# Summaries that several cases share.
SMALL_ECHO = "64-byte round trips, {size} concurrent"
BULK_ECHO = "Bulk echo, {size} streams"
CHURN = "Connect, echo and close, {size} concurrent"
FILE_TO_NULL = "{size} from a file to /dev/null"

CASES: list[Case] = [
    make_server_case("echo-1", SMALL_ECHO, tools.ECHO_SERVERS, "pingpong", 1, "trips/s"),
    make_server_case("echo-100", SMALL_ECHO, tools.ECHO_SERVERS, "pingpong", 100, "trips/s"),
    make_server_case("echo-5000", SMALL_ECHO, tools.ECHO_SERVERS, "pingpong", 5000, "trips/s"),
    replace(
        make_server_case(
            "echo-16k", "16 KiB round trips, {size} concurrent", tools.ECHO_SERVERS, "pingpong", 100, "trips/s"
        ),
        message_bytes=16 * KIB,
    ),
    make_server_case("echo-bulk", BULK_ECHO, tools.ECHO_SERVERS, "stream", 4, "B/s"),
    replace(
        make_server_case(
            "echo-udp", "512-byte datagrams, {size} senders", tools.UDP_ECHO_SERVERS, "datagram", 4, "echoes/s"
        ),
        message_bytes=512,
    ),
    make_server_case("churn", CHURN, tools.ECHO_SERVERS, "churn", 32, "connections/s"),
    make_server_case("discard", "Bulk discard, {size} streams", tools.DISCARD_SERVERS, "sink", 4, "B/s"),
    replace(
        make_server_case(
            "idle-memory", "{size} idle connections", tools.ECHO_SERVERS, "idle", 15_000, "connections/MiB"
        ),
        metric="density",
    ),
    replace(
        make_server_case(
            "beside-bulk",
            "p99 latency of 64-byte round trips; {size} clients, all but one bulk",
            tools.ECHO_SERVERS,
            "paced",
            2,
            "s",
        ),
        mode_argument="500",
        metric="p99",
    ),
    replace(
        make_server_case(
            "two-threads", SMALL_ECHO + ", on two cores", tools.TWO_THREAD_SERVERS, "pingpong", 100, "trips/s"
        ),
        server_cores=AVAILABLE_CORES[:2],
    ),
    make_latency_case(1),
    make_latency_case(10),
    replace(
        make_server_case(
            "poll-shared", SMALL_ECHO + ", on the client's core", tools.BUSY_POLL_SERVERS, "pingpong", 1, "trips/s"
        ),
        server_cores=CLIENT_CORES,
    ),
    make_server_case("poll-bulk", BULK_ECHO, tools.BUSY_POLL_SERVERS, "stream", 4, "B/s"),
    make_server_case("poll-churn", CHURN, tools.BUSY_POLL_SERVERS, "churn", 32, "connections/s"),
    make_chat_case(10),
    make_chat_case(1000),
    make_chat_case(10_000),
    make_server_case(
        "tls-handshake",
        "Full TLS handshakes with P-256, {size} concurrent",
        tools.TLS_ECHO_SERVERS,
        "handshake",
        4,
        "handshakes/s",
    ),
    make_server_case("relay-bulk", BULK_ECHO + ", relayed", tools.RELAYS, "stream", 4, "B/s"),
    make_server_case("relay-churn", CHURN + ", relayed", tools.RELAYS, "churn", 32, "connections/s"),
    make_server_case("exec-bulk", BULK_ECHO + ", through `--exec cat`", tools.BULK_EXEC_SERVERS, "stream", 4, "B/s"),
    make_server_case("exec-churn", CHURN + ", through `--exec cat`", tools.EXEC_SERVERS, "churn", 4, "connections/s"),
    make_server_case(
        "lines", "`--lines`: merging 64-byte lines from {size} senders", tools.LINE_MERGE_SERVERS, "merge", 8, "lines/s"
    ),
    make_transfer_case("file-to-null", FILE_TO_NULL, tools.SENDERS),
    replace(make_transfer_case("file-to-file", "{size} from a file to a file", tools.SENDERS), writes_file=True),
    replace(make_transfer_case("pipe-to-pipe", "{size} from a pipe to a pipe", tools.SENDERS), uses_pipes=True),
    replace(
        make_transfer_case("tls-transfer", FILE_TO_NULL + ", over TLS", tools.TLS_SENDERS),
        receiver_commands=tools.TLS_RECEIVERS,
    ),
    replace(
        make_transfer_case("unix-transfer", FILE_TO_NULL + ", over a Unix socket", tools.UNIX_SENDERS),
        receiver_commands=tools.UNIX_RECEIVERS,
    ),
    replace(make_transfer_case("crlf", "`-C`: {size} of text", tools.CRLF_SENDERS, 64 * MIB), converts_to_crlf=True),
    make_transfer_case("hex-dump", "`--hex-dump`: {size}, dumped to a file", tools.HEX_DUMP_SENDERS, 16 * MIB),
    replace(
        make_server_case("veth-echo", SMALL_ECHO + ", MTU 1500", tools.ECHO_SERVERS, "pingpong", 100, "trips/s"),
        uses_veth=True,
    ),
    replace(
        make_server_case("veth-bulk", BULK_ECHO + ", MTU 1500", tools.ECHO_SERVERS, "stream", 4, "B/s"), uses_veth=True
    ),
    replace(make_transfer_case("veth-transfer", FILE_TO_NULL + ", MTU 1500", tools.SENDERS), uses_veth=True),
    RepeatedRunCase(
        name="start-up",
        summary="`-z` on one port, {size} times",
        commands=tools.STARTUP_CLIENTS,
        run_count=200,
    ),
    make_small_transfer_case("KiB", KIB, 100),
    make_small_transfer_case("MiB", MIB, 50),
    PortScanCase(name="scan", summary="`-z` on {size} closed ports", commands=tools.SCANNERS, port_count=10_000),
    PortScanCase(
        name="scan-dropped",
        summary="`-z -w 1` on {size} filtered ports",
        commands=tools.SCANNERS_WITH_TIMEOUT,
        port_count=100,
        drops_packets=True,
    ),
]
