"""The command lines of the tools in bench/transfers, and their credentials."""
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .model import BENCH_DIRECTORY


@dataclass(frozen=True)
class Tool:
    """Shell command templates that run in the temporary directory, and copy {input} to {output}."""

    sender: str
    # Runs in the remote namespace, and must exit with status 0.
    receiver: str = ":"
    # Runs in the remote namespace, and is killed after the round.
    server: str = ":"


_SSH_OPTIONS = (
    "-F /dev/null -i ssh_key -c aes128-gcm@openssh.com -oPort={port} -oBatchMode=yes"
    " -oUserKnownHostsFile=/dev/null -oStrictHostKeyChecking=no"
)
# sshd needs its privilege separation user and directory, which exist only if its package is installed. Its sessions
# leave its process group, and the PID namespace ends them with it.
_SSHD = (
    "exec unshare --mount --pid --fork sh -ec"
    " 'mount --bind passwd /etc/passwd; mount -t tmpfs tmpfs /run; mkdir /run/sshd;"
    ' exec "$(readlink sshd)" -D -e -f sshd_config -oListenAddress={host}:{port}\''
)
_CROC = "HOME=$PWD CROC_SECRET=benchmark-code croc --relay {host}:{port} --ignore-stdin --disable-clipboard --yes"
_CROC_RELAY = "HOME=$PWD exec croc relay --host {host} --port {port}"
# croc's receiver fails unless the sender has registered with the relay, which takes up to 0.7 s at 80 ms.
_CROC_RECEIVER = f"cd output; until [ -e started ]; do sleep 0.02; done; sleep 0.7; {_CROC}"
_NC_SENDER, _NC_RECEIVER = "nc.openbsd -N {host} {port}", "nc.openbsd -d -l {host} {port}"
_SOCAT_IDENTITY = "cert={build_directory}/cert.pem,key={build_directory}/key.pem"

TOOLS = {
    "loopcat": Tool("{bin} send {host} {port} {input}", "{bin} receive -o {output} {host} {port}"),
    "nc": Tool(f"{_NC_SENDER} < {{input}}", f"{_NC_RECEIVER} > {{output}}"),
    "zstd-nc": Tool(f"zstd -c {{input}} | {_NC_SENDER}", f"{_NC_RECEIVER} | zstd -d > {{output}}"),
    "socat-tls": Tool(
        "socat -b 262144 -u - OPENSSL:{host}:{port},verify=0 < {input}",
        f"socat -b 262144 -u OPENSSL-LISTEN:{{port}},pf=ip4,{_SOCAT_IDENTITY},verify=0 - > {{output}}",
    ),
    "scp": Tool(f"scp {_SSH_OPTIONS} {{input}} {{host}}:{{output}}", server=_SSHD),
    "rsync": Tool(f"rsync -e 'ssh {_SSH_OPTIONS}' {{input}} {{host}}:{{output}}", server=_SSHD),
    "rsync-z": Tool(f"rsync -z -e 'ssh {_SSH_OPTIONS}' {{input}} {{host}}:{{output}}", server=_SSHD),
    "croc": Tool(f"touch output/started; {_CROC} --no-compress send --no-local {{input}}", _CROC_RECEIVER, _CROC_RELAY),
    "croc-z": Tool(f"touch output/started; {_CROC} send --no-local {{input}}", _CROC_RECEIVER, _CROC_RELAY),
}
PIPE_TOOLS = {
    "loopcat": Tool("cat {input} | {bin} send {host} {port}", "{bin} receive {host} {port} | cat > {output}"),
    "nc": Tool(f"cat {{input}} | {_NC_SENDER}", f"{_NC_RECEIVER} | cat > {{output}}"),
    "ssh": Tool(f'cat {{input}} | ssh {_SSH_OPTIONS} {{host}} "cat > {{output}}"', server=_SSHD),
}


def create_credentials(directory: Path) -> None:
    """Sets LOOPCAT_PSK, and writes the files that the ssh commands name to `directory`."""
    os.environ["LOOPCAT_PSK"] = os.urandom(16).hex()
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", directory / "ssh_key"], check=True)
    (directory / "passwd").write_text(f"root:x:0:0::{directory}:/bin/sh\nsshd:x:65534:65534::/run/sshd:/bin/false\n")
    settings = [
        f'HostKey "{directory}/ssh_key"',
        f'AuthorizedKeysFile "{directory}/ssh_key.pub"',
        "AuthenticationMethods publickey",
        "StrictModes no",
        "PidFile none",
        "Subsystem sftp internal-sftp",
    ]
    # scripts/install-packages unpacks openssh-server if it is not installed.
    root = Path("/") if Path("/usr/sbin/sshd").exists() else BENCH_DIRECTORY.parent / "build/tools/root"
    (directory / "sshd").symlink_to(root / "usr/sbin/sshd")
    # Since version 9.8, sshd consists of several programs.
    for keyword, name in ("SshdSessionPath", "sshd-session"), ("SshdAuthPath", "sshd-auth"):
        settings += [f'{keyword} "{path}"' for path in root.glob(f"usr/lib/openssh/{name}")]
    (directory / "sshd_config").write_text("\n".join(settings) + "\n")
