"""Runs an extra round of loopcat under perf, to measure the CPU time in its binary and count its system calls."""
import os
import re
import signal
import subprocess
from pathlib import Path

from .model import Case, RoundError, RunConfig, Sample
from .results import Profile

CLOCK_EVENT, SYSCALL_EVENT = "cpu-clock", "raw_syscalls:sys_enter"
RECORD_PATTERN = re.compile(r"(?m)^ *(.*?) +(\d+)/(\d+) +([\d.]+): +(\d+) +(\S+): +\w+ \((.*)\)$")


def profile_case(case: Case, config: RunConfig) -> Profile:
    data_path = config.temp_directory / "perf.data"
    sample = _record_round(case, config, data_path)
    fields = "comm,pid,tid,time,period,event,ip,dso"
    output = subprocess.run(["perf", "script", "-i", data_path, "-F", fields], capture_output=True, text=True).stdout
    records = RECORD_PATTERN.findall(output)
    # The kernel truncates comm to 15 bytes. Threads other than the main thread may have a different comm.
    loopcat_comm = config.binary.name[:15]
    loopcat_pids = {pid for comm, pid, *_ in records if comm == loopcat_comm}
    binary_cpu_ns = total_cpu_ns = syscall_count = 0
    for comm, pid, tid, timestamp, period, event, dso in records:
        is_loopcat = pid in loopcat_pids and (comm == loopcat_comm or tid != pid)
        if is_loopcat and sample.window.start <= float(timestamp) <= sample.window.end:
            if event.startswith(CLOCK_EVENT):
                total_cpu_ns += int(period)
                binary_cpu_ns += int(period) if dso == str(config.binary) else 0
            else:
                syscall_count += int(period)
    if not total_cpu_ns:
        raise RoundError(f"perf recorded 0 {CLOCK_EVENT} samples of {loopcat_comm}; expected at least 1")
    return Profile(own_share=binary_cpu_ns / total_cpu_ns, calls_per_operation=syscall_count / sample.operation_count)


def _record_round(case: Case, config: RunConfig, data_path: Path) -> Sample:
    """Attaches perf to this process, so that it follows every child that the round starts."""
    # The sampling counter is per process, so a period above 1 undercounts short-lived processes.
    syscall_period = 1 if case.has_short_lived_processes() else 11
    events = ["-e", f"{CLOCK_EVENT}/period=200000/", "-e", SYSCALL_EVENT, f"--count={syscall_period}"]
    options = ["--delay=-1", "--control=fd:0,1", "--clockid=monotonic", "--mmap-pages=16M", "--no-buildid"]
    arguments = ["perf", "record", "-o", str(data_path), "-p", str(os.getpid()), *events, *options]
    pipe = subprocess.PIPE
    with subprocess.Popen(arguments, stdin=pipe, stdout=pipe, stderr=pipe, text=True, bufsize=1) as perf:
        assert perf.stdin and perf.stdout and perf.stderr
        try:
            perf.stdin.write("enable\n")
            if not perf.stdout.readline():
                raise RoundError("perf record failed: " + " ".join(perf.stderr.read().split())[:200])
            return case.run_round("loopcat", config)
        finally:
            perf.send_signal(signal.SIGINT)
            perf.wait()
