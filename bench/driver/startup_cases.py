"""Cases that time short-lived clients from start to exit, as scripts use them. CPU time is the client's."""
import socket
from collections.abc import Sequence
from dataclasses import dataclass

from .model import CLIENT_CORES, SERVER_CORES, Case, RoundError, RunConfig, Sample
from .network import BLACKHOLE_HOST, ListenAddress
from .payload_files import get_payload_file
from .processes import ShellProcess, Stopwatch, format_command
from .server_cases import start_echo_server


def _measure_command(command: str, operation_count: int, expected_statuses: Sequence[int] = (0,)) -> Sample:
    stopwatch = Stopwatch()
    with ShellProcess(command, CLIENT_CORES) as client:
        client.wait_for_exit(expected_statuses)
        window, cpu_seconds = stopwatch.get_elapsed()
    return Sample(operation_count / window.seconds, operation_count, cpu_seconds, window)


@dataclass(frozen=True, kw_only=True)
class RepeatedRunCase(Case):
    """Runs the client `run_count` times in sequence against an echo server."""

    run_count: int
    # Each run sends this many bytes and must receive their echo.
    message_bytes: int = 0
    unit: str = "runs/s"

    def get_size(self, config: RunConfig) -> int:
        return config.scale_size(self.run_count)

    def has_short_lived_processes(self) -> bool:
        return True

    def run_round(self, tool: str, config: RunConfig) -> Sample:
        run_count, address = self.get_size(config), ListenAddress(config)
        input_path, output_path = get_payload_file(config, self.message_bytes), config.temp_directory / "output"
        loop = f"for ((n = 0; n < {run_count}; n++)); do {self.commands[tool]} < {{input}} || exit; done > {{output}}"
        command = format_command(loop, config, **address.get_placeholders(), input=input_path, output=output_path)
        with start_echo_server(config, address, SERVER_CORES):
            sample = _measure_command(command, run_count)
        actual, expected = output_path.read_bytes(), input_path.read_bytes() * run_count
        output_path.unlink()
        if actual != expected:
            raise RoundError(f"the {len(actual)} bytes echoed differ from the {len(expected)} bytes sent")
        return sample


@dataclass(frozen=True, kw_only=True)
class PortScanCase(Case):
    """Scans ports 1 to {last_port}. Only the last port is open, or with `drops_packets`, every probe times out."""

    port_count: int
    drops_packets: bool = False
    unit: str = "ports/s"

    def get_size(self, config: RunConfig) -> int:
        return config.scale_size(self.port_count, minimum=2, maximum=65535)

    def run_round(self, tool: str, config: RunConfig) -> Sample:
        # Not 127.0.0.1, where a probe of an ephemeral port can cause a TCP self-connect.
        host = BLACKHOLE_HOST if self.drops_packets else "127.0.0.2"
        last_port = self.get_size(config)
        command = format_command(self.commands[tool], config, host=host, last_port=last_port)
        if self.drops_packets:
            # xargs exits with 123 if a command exits with 1.
            sample = _measure_command(command, last_port, expected_statuses=(1, 123))
            if sample.window.seconds < 1:
                raise RoundError(f"scan exited after {sample.window.seconds:.3f} s; expected at least 1 s (-w 1)")
            return sample
        with socket.create_server((host, last_port)):
            return _measure_command(command, last_port)
