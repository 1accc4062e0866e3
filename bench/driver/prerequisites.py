"""Installs and builds the measured programs. Runs before the driver enters its isolated network namespace."""
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

from .model import AVAILABLE_CORES, BENCH_DIRECTORY

PROJECT_ROOT = BENCH_DIRECTORY.parent


def _run_command(*arguments: str | Path) -> None:
    if status := subprocess.run(arguments, cwd=PROJECT_ROOT, stdout=sys.stderr).returncode:
        sys.exit(f"{sys.argv[0]}: '{' '.join(map(str, arguments))}' failed with exit status {status}")


def install_peers(make_target: str) -> None:
    _run_command(PROJECT_ROOT / "scripts/install-packages", "bench")
    _run_command("make", "--silent", "-C", BENCH_DIRECTORY, make_target)
    # haproxy is in /usr/sbin, or in build/tools if scripts/install-packages unpacked it.
    os.environ["PATH"] += f":/usr/sbin:{PROJECT_ROOT}/build/tools"


def build_loopcat() -> Path:
    _run_command(PROJECT_ROOT / "scripts/build", "portable")
    return PROJECT_ROOT / "build/portable/loopcat"


def describe_machine() -> str:
    match = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu_model = match[1] if match else platform.machine()
    kernel_version = ".".join(re.findall(r"\d+", platform.release())[:2])
    return f"{len(AVAILABLE_CORES)} cores of {cpu_model}, Linux {kernel_version}"
