"""Shell command templates by tool name, each with the tool's fastest comparable settings."""

NETTY = "java -Djava.net.preferIPv4Stack=true -XX:+UseSerialGC -Xmx1g -jar {build_directory}/netty_peer.jar"
SOCAT = "socat -b 262144"
SOCAT_LISTEN = "LISTEN:{port},bind={host},reuseaddr,backlog=4096"
LOOPCAT_TLS_OPTIONS = "--cert {build_directory}/cert.pem --key {build_directory}/key.pem"
NCAT_TLS_OPTIONS = "--ssl --ssl-cert {build_directory}/cert.pem --ssl-key {build_directory}/key.pem"
SOCAT_TLS_LISTEN = f"OPENSSL-{SOCAT_LISTEN},cert={{build_directory}}/cert.pem,key={{build_directory}}/key.pem,verify=0"


def append_address(commands: dict[str, str]) -> dict[str, str]:
    """Appends the host and port to each command that has no {host} placeholder."""
    return {tool: command if "{host}" in command else command + " {host} {port}" for tool, command in commands.items()}


def make_server_commands(loopcat_arguments: str, peer_mode: str) -> dict[str, str]:
    commands = {
        "loopcat": f"{{bin}} {loopcat_arguments}",
        "libuv": f"{{build_directory}}/uv_peer {peer_mode}",
        "netty": f"{NETTY} {peer_mode}",
    }
    return append_address(commands)


ECHO_SERVERS = make_server_commands("serve-echo --threads 1", "echo")
CHAT_SERVERS = make_server_commands("chat -l", "chat")
BUSY_POLL_SERVERS = {
    "loopcat": ECHO_SERVERS["loopcat"],
    "no-poll": ECHO_SERVERS["loopcat"] + " --busy-poll 0",
    "libuv": ECHO_SERVERS["libuv"],
}
TWO_THREAD_SERVERS = append_address({"loopcat": "{bin} serve-echo --threads 2", "one-thread": ECHO_SERVERS["loopcat"]})
TLS_ECHO_SERVERS = append_address(
    {
        "loopcat": f"{{bin}} serve-echo --threads 1 --tls {LOOPCAT_TLS_OPTIONS}",
        "ncat": f"ncat -lk {NCAT_TLS_OPTIONS} --exec /bin/cat",
        "socat": f"socat {SOCAT_TLS_LISTEN},fork,nodelay PIPE",
    }
)
RELAYS = {
    "loopcat": "{bin} relay --threads 1 {host}:{port} {target}",
    "socat": f"{SOCAT} TCP-{SOCAT_LISTEN},fork,nodelay TCP:{{target}},nodelay",
    "haproxy": "env FROM={host}:{port} TO={target} haproxy -db -f {bench_directory}/peers/haproxy.cfg",
}
EXEC_SERVERS = append_address(
    {
        "loopcat": "{bin} listen -k --exec 'exec cat'",
        "ncat": "ncat -lk --max-conns 1000 --exec /bin/cat",
        "socat": f"socat TCP-{SOCAT_LISTEN},fork,nodelay EXEC:/bin/cat,nofork",
    }
)
# ncat and its child process deadlock under bulk writes in both directions.
BULK_EXEC_SERVERS = {tool: command for tool, command in EXEC_SERVERS.items() if tool != "ncat"}
# Only loopcat preserves line boundaries. The peers interleave the senders' bytes, which is less work.
LINE_MERGE_SERVERS = {
    "loopcat": "{bin} listen -dk --lines {host} {port} 1<> {fifo}",
    "ncat": "ncat -lk --recv-only {host} {port} 1<> {fifo}",
    "socat": f"{SOCAT} -u TCP-{SOCAT_LISTEN},fork - 1<> {{fifo}}",
}

SENDERS = append_address(
    {
        "loopcat": "{bin} connect",
        "nc": "nc.openbsd -N",
        "ncat": "ncat --send-only",
        "socat": "socat -u - TCP:{host}:{port}",
        "socat-256k": f"{SOCAT} -u - TCP:{{host}}:{{port}}",
    }
)
RECEIVERS = append_address(
    {
        "loopcat": "{bin} listen",
        "nc": "nc.openbsd -dl",
        "nc-traditional": "nc.traditional -l -s {host} -p {port}",
        "ncat": "ncat --recv-only -l",
        "socat": f"socat -u TCP-{SOCAT_LISTEN} -",
        "socat-256k": f"{SOCAT} -u TCP-{SOCAT_LISTEN} -",
    }
)
# No sender verifies the certificate; the cost would be negligible compared with the transfer.
TLS_SENDERS = append_address(
    {
        "loopcat": "{bin} connect --tls --insecure",
        "ncat": "ncat --ssl --send-only",
        "socat-256k": f"{SOCAT} -u - OPENSSL:{{host}}:{{port}},verify=0",
    }
)
TLS_RECEIVERS = append_address(
    {
        "loopcat": f"{{bin}} listen --tls {LOOPCAT_TLS_OPTIONS}",
        "ncat": f"env OPENSSL_CONF={{bench_directory}}/peers/no-tickets.cnf ncat {NCAT_TLS_OPTIONS} --recv-only -l",
        "socat-256k": f"{SOCAT} -u {SOCAT_TLS_LISTEN} -",
    }
)
UNIX_SENDERS = {
    "loopcat": "{bin} connect -U {path}",
    "nc": "nc.openbsd -NU {path}",
    "socat-256k": f"{SOCAT} -u - UNIX-CONNECT:{{path}},sndbuf=1048576",
}
UNIX_RECEIVERS = {
    "loopcat": "{bin} listen -U {path}",
    "nc": "nc.openbsd -dlU {path}",
    "socat-256k": f"{SOCAT} -u UNIX-LISTEN:{{path}} -",
}
CRLF_SENDERS = {tool: SENDERS[tool].replace(" {host}", " -C {host}") for tool in ("loopcat", "nc", "ncat")} | {
    "socat-256k": SENDERS["socat-256k"] + ",crnl"
}
HEX_DUMP_SENDERS = append_address(
    {
        "loopcat": "{bin} connect --hex-dump {dump}",
        "nc-traditional": "nc.traditional -q 0 -o {dump}",
        "ncat": "ncat --send-only --hex-dump {dump}",
    }
)

ECHO_CLIENTS = append_address(
    {"loopcat": "{bin} connect", "nc": "nc.openbsd -N", "ncat": "ncat", "socat": f"{SOCAT} - TCP:{{host}}:{{port}}"}
)
PORT_PROBES = {"loopcat": "{bin} connect -z", "nc": "nc.openbsd -z", "nc-traditional": "nc.traditional -z"}
SCANNERS = {tool: command + " -n {host} 1-{last_port}" for tool, command in PORT_PROBES.items()}
# nc probes ports sequentially, so xargs runs it in parallel, as a script would.
SCANNERS_WITH_TIMEOUT = {
    "loopcat": SCANNERS["loopcat"] + " -w 1",
    "xargs-nc": "seq {last_port} | xargs -n 1 -P 1000 nc.openbsd -zn -w 1 {host}",
}
UDP_ECHO_SERVERS = make_server_commands("serve-echo -u --threads 1", "udp")
DISCARD_SERVERS = make_server_commands("discard --threads 1", "discard")
STARTUP_CLIENTS = append_address(PORT_PROBES | {"ncat": "ncat -z"})
