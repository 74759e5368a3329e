"""A private profd, and what it costs."""

import json
import os
import re
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.harness.commands import PROFCTL, PROFD, Command, Cost, Word, measure, scratch, serving


def resident_bytes(pid: int, peak: bool = False) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:" if peak else "VmRSS:")[1].split()[0]) * 1024


def _mapped_bpf_bytes(pid: int) -> int:
    """The ring is resident in the daemon, and is one of the BPF maps besides."""
    areas = Path(f"/proc/{pid}/smaps").read_text()
    return 1024 * sum(map(int, re.findall(r"anon_inode:bpf-map\n(?:.*\n)*?Rss: *(\d+)", areas)))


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
    """Runs inside a `with` block. `wrap` puts it under a command that ends by becoming it."""

    def __init__(self, wrap: Callable[[Command], Command] = lambda command: command) -> None:
        self._wrap = wrap

    def __enter__(self) -> "Daemon":
        with ExitStack() as stack:
            self.folder = stack.enter_context(scratch())
            self.socket = self.folder / "profd.sock"
            command = Command([PROFD, "--socket", self.socket, "--state-dir", self.folder / "state",
                               "--config", os.devnull])
            self.process = stack.enter_context(serving(self._wrap(command), self.socket))
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def cpu_seconds(self) -> float:
        return family_cpu(self.process.pid)

    def _bpf_total(self, field: str, id_field: str) -> int:
        values = {}
        for descriptor in Path(f"/proc/{self.process.pid}/fdinfo").iterdir():
            with suppress(OSError, KeyError):  # It has just been closed, or is of another kind.
                fields = dict(re.findall(r"(\w+):\s*(\d+)\n", descriptor.read_text()))
                values[fields[id_field]] = int(fields[field])
        return sum(values.values())

    def bpf_seconds(self) -> float:
        """Counted only while the kernel keeps BPF statistics."""
        return self._bpf_total("run_time_ns", "prog_id") / 1e9

    def workers(self) -> list[int]:
        lists = Path(f"/proc/{self.process.pid}").glob("task/*/children")
        return [int(child) for path in lists for child in path.read_text().split()]

    def peak_bytes(self) -> int:
        """The most that the daemon itself has had resident."""
        return resident_bytes(self.process.pid, peak=True) - _mapped_bpf_bytes(self.process.pid)

    def memory(self) -> dict[str, int]:
        """Bytes in use. Pages of the targets' files, which the worker maps, count too."""
        return {"daemon": resident_bytes(self.process.pid) - _mapped_bpf_bytes(self.process.pid),
                "worker": sum(resident_bytes(worker) for worker in self.workers()),
                "BPF maps": self._bpf_total("memlock", "map_id")}

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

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
