"""The options and the setup that bench/run and bench/transfers share."""
import argparse
import contextlib
import os
import resource
import signal
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import network, prerequisites
from .model import Case, RunConfig


def _list_peers(cases: Sequence[Case]) -> list[str]:
    return sorted({tool for case in cases for tool in case.commands} - {"loopcat"})


def create_parser(program: str, description: str | None, cases: Sequence[Case]) -> argparse.ArgumentParser:
    case_names, peer_names = [case.name for case in cases], _list_peers(cases)
    parser = argparse.ArgumentParser(prog=program, description=description)
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", default=case_names, help="default: all of " + " ".join(case_names))
    add("--bin", type=Path, metavar="FILE", help="measure this binary instead of building the preset 'portable'")
    add("--rounds", type=int, default=3, metavar="N", help="default: %(default)s")
    add("--peers", type=lambda text: text.split(","), metavar="A,B", help="a subset of: " + " ".join(peer_names))
    # The binary's path, which prepare_run() passes when it re-executes in the new namespace.
    add("--prepared", type=Path, help=argparse.SUPPRESS)
    return parser


def parse_arguments(parser: argparse.ArgumentParser, cases: Sequence[Case]) -> argparse.Namespace:
    """Parses the command line, and validates the options that create_parser() added."""
    options = parser.parse_intermixed_args()
    unknown_cases = set(options.cases) - {case.name for case in cases}
    if unknown := unknown_cases | (set(options.peers or []) - set(_list_peers(cases))):
        parser.error(f"unknown case or peer: {' '.join(sorted(unknown))}; --help lists the valid names")
    if options.rounds < 1:
        parser.error(f"--rounds: invalid value {options.rounds}; expected at least 1")
    if options.bin and not (options.bin.is_file() and os.access(options.bin, os.X_OK)):
        parser.error(f"--bin: {options.bin} is not an executable file")
    if options.prepared and not network.is_in_new_namespace():
        parser.error(f"--prepared is internal to {parser.prog} and requires a new network namespace")
    return options


@contextlib.contextmanager
def prepare_run(
    options: argparse.Namespace, make_target: str, round_seconds: float = 1, scale: float = 1
) -> Iterator[RunConfig]:
    """Builds the programs, and re-executes this script in a new network namespace, in which it yields."""
    if not options.prepared:
        prerequisites.install_peers(make_target)
        binary = options.bin or prerequisites.build_loopcat()
        network.exec_in_new_namespace(f"--prepared={binary.resolve()}", *sys.argv[1:])
    # SystemExit unwinds the `with` blocks, which kill the servers and delete the temporary files.
    for signal_number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(signal_number, lambda received_signal, _: sys.exit(128 + received_signal))
    max_fd_count = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (max_fd_count, max_fd_count))
    with (
        tempfile.TemporaryDirectory(prefix="loopcat-bench-") as directory,
        network.create_remote_namespace() as remote_pid,
    ):
        os.environ["LOOPCAT_RUNTIME_DIR"] = f"{directory}/run"
        yield RunConfig(options.prepared, round_seconds, scale, Path(directory), remote_pid)
