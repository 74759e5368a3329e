"""A private profd, and what it costs."""

import json
import os
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.harness.commands import PROFCTL, PROFD, Command, Cost, Word, measure, scratch, serving


def resident_bytes(pid: int, peak: bool = False) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:" if peak else "VmRSS:")[1].split()[0]) * 1024


def family_cpu(pid: int) -> float:
    """The CPU seconds of a process and all its descendants, living or reaped."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        own = time.clock_gettime((~pid << 3) | 2)  # What clock_getcpuclockid gives.
        lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:  # It has just ended.
        return 0
    reaped = (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
    return own + reaped + sum(family_cpu(int(child)) for child in " ".join(lists).split())


class Daemon:
    """Runs inside a `with` block."""

    def __enter__(self) -> "Daemon":
        with ExitStack() as stack:
            self.folder = stack.enter_context(scratch())
            self.socket = self.folder / "profd.sock"
            command = Command([PROFD, "--socket", self.socket, "--state-dir", self.folder / "state",
                               "--config", os.devnull])
            self.process = stack.enter_context(serving(command, self.socket))
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def cpu_seconds(self) -> float:
        return family_cpu(self.process.pid)

    def measure(self, command: Command) -> Cost:
        """Runs a command that can reach this daemon, and adds the daemon's CPU time to its own."""
        before = self.cpu_seconds()
        cost = measure(replace(command, env={**command.env, "PROFD_SOCKET": str(self.socket)}))
        return replace(cost, cpu=cost.cpu + self.cpu_seconds() - before)

    def profctl(self, *arguments: Word) -> Cost:
        return self.measure(Command([PROFCTL, *arguments]))

    def run(self, work: Command, *record: Word) -> Cost:
        return self.measure(work.under(PROFCTL, "run", *record, "--"))

    def attach(self, pid: int, *record: Word) -> str:
        """Returns the recording's ID."""
        return self.profctl("attach", str(pid), *record).out.strip()

    def report(self, metric: str, *source_and_view: Word) -> Any:
        """The JSON report; of the latest recording if no source is given."""
        cost = self.profctl("report", "--format", "json", "--metric", metric, *source_and_view)
        return json.loads(cost.out)
