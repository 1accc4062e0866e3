"""Cases in which a tool sends a file to a second instance of itself. CPU time is the sum of both processes."""
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .model import CLIENT_CORES, SERVER_CORES, Case, RoundError, RunConfig, Sample
from .network import ListenAddress
from .payload_files import assert_files_equal, get_payload_file
from .processes import ShellProcess, Stopwatch, format_command


@dataclass(frozen=True, kw_only=True)
class TransferCase(Case):
    """`commands` holds the sender commands."""

    receiver_commands: Mapping[str, str]
    total_bytes: int
    unit: str = "B/s"
    uses_pipes: bool = False
    # If False, measured rounds write to /dev/null.
    writes_file: bool = False
    converts_to_crlf: bool = False
    uses_veth: bool = False

    def get_size(self, config: RunConfig) -> int:
        return config.scale_size(self.total_bytes)

    def run_round(self, tool: str, config: RunConfig) -> Sample:
        if self.writes_file:
            return self._run_verified_transfer(tool, config)
        return self._run_transfer(tool, config, Path(os.devnull))

    def verify_output(self, tool: str, config: RunConfig) -> None:
        if not self.writes_file:
            self._run_verified_transfer(tool, config)

    def _run_verified_transfer(self, tool: str, config: RunConfig) -> Sample:
        output_path = config.temp_directory / "output"
        try:
            sample = self._run_transfer(tool, config, output_path)
            expected_path = get_payload_file(config, self.get_size(config), b"\r\n" if self.converts_to_crlf else b"")
            assert_files_equal(expected_path, output_path)
            return sample
        finally:
            output_path.unlink(missing_ok=True)

    def _run_transfer(self, tool: str, config: RunConfig, output_path: Path) -> Sample:
        size, address = self.get_size(config), ListenAddress(config, self.uses_veth)
        input_path = get_payload_file(config, size, b"\n" if self.converts_to_crlf else b"")
        dump_path = config.temp_directory / "dump"
        placeholders = address.get_placeholders() | {"input": input_path, "output": output_path, "dump": dump_path}
        send_template, receive_template = self.commands[tool], self.receiver_commands[tool]
        if self.uses_pipes:
            send_template = f"cat {{input}} | {send_template}"
            receive_template = f"{receive_template} | cat > {{output}}"
        else:
            send_template = f"exec {send_template} < {{input}}"
            receive_template = f"exec {receive_template} > {{output}}"
        send_command = format_command(send_template, config, **placeholders)
        receive_command = format_command(receive_template, config, **placeholders)
        dump_path.write_bytes(b"")
        with ShellProcess(receive_command, SERVER_CORES, address.command_prefix) as receiver:
            address.wait_until_listening(receiver)
            stopwatch = Stopwatch()
            with ShellProcess(send_command, CLIENT_CORES) as sender:
                sender.wait_for_exit()
                receiver.wait_for_exit()
                window, cpu_seconds = stopwatch.get_elapsed()
        if "{dump}" in send_template and (dump_bytes := dump_path.stat().st_size) < 2 * size:
            raise RoundError(f"hex dump has {dump_bytes} bytes; expected at least {2 * size}")
        return Sample(size / window.seconds, size, cpu_seconds, window)
