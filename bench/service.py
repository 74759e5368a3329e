"""A cgroup's recording: its CPU time beside perf's, its memory, and short processes' stacks."""

import ctypes
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.harness import Command, Cost, Daemon, interleave, measure, print_table, scratch, workloads
from bench.harness.cgroup import Cgroup, c_build, cgroup

MB = 1e6
# The most that perf allows; less cuts clang's stacks short.
PERF_STACK_BYTES = {"sqlite3": 16384, "python3": 16384, "clang": 65528}


def attach(daemon: Daemon, group: Cgroup, freq: int) -> Cost:
    return daemon.profctl("attach", "--cgroup", group.directory, "--freq", str(freq))


def total(*steps: Cost) -> Cost:
    return Cost(sum(step.wall for step in steps), sum(step.cpu for step in steps))


@contextmanager
def bpf_statistics() -> Iterator[None]:
    """The kernel times BPF programs for as long as the descriptor is open."""
    descriptor = ctypes.CDLL("libbpf.so.1").bpf_enable_stats(0)
    try:
        yield
    finally:
        os.close(descriptor)


def steady_cost(folder: Path, group: Cgroup) -> None:
    """A run's own time varies by more than 1%, so the kernel's account of the programs is used."""
    work = group.around(workloads.sqlite(folder, 8))
    with Daemon() as daemon:
        attach(daemon, group, 99)
        measure(group.around(workloads.sqlite(folder, 1)))
        with bpf_statistics():
            before = daemon.cpu_seconds(), daemon.bpf_seconds()
            busy = measure(work).cpu
            own, bpf = daemon.cpu_seconds() - before[0], daemon.bpf_seconds() - before[1]
    print_table(["99 Hz on a busy cgroup", "daemon (%)", "BPF programs (%)", "added CPU (%)"],
                [["sqlite3", 100 * own / busy, 100 * bpf / busy, 100 * (own + bpf) / busy]])


def beside_perf(folder: Path, group: Cgroup, name: str, work: Command) -> list[object]:
    saved, data = folder / "profile.pb.gz", folder / "perf.data"

    def with_profd() -> Cost:
        """A new daemon each time: it has no tables or names from an earlier round."""
        with Daemon() as daemon:
            return total(attach(daemon, group, 999), daemon.measure(group.around(work)),
                         daemon.profctl("report", "-o", saved), daemon.profctl("report", saved))

    def with_perf() -> Cost:
        record = work.under("perf", "record", "-q", "-N", "-F", "999", "-e", "cpu-clock", "-o", data,
                            "--call-graph", f"dwarf,{PERF_STACK_BYTES[name]}", "--")
        report = Command(["perf", "report", "-i", data, "--stdio", "--no-inline", "-g", "none"],
                         {"DEBUGINFOD_URLS": ""})
        return total(measure(record), measure(report))

    costs = interleave({"native": lambda: measure(work), "profd": with_profd, "perf": with_perf}, 3)
    native = costs["native"].cpu
    ours, theirs = costs["profd"].cpu - native, costs["perf"].cpu - native
    return [name, native, ours, theirs, ours / theirs, saved.stat().st_size // 1000,
            data.stat().st_size // 1000, data.stat().st_size // saved.stat().st_size]


def memory(folder: Path, group: Cgroup) -> None:
    crowd = Command(["sh", "-c", "for i in $(seq 500); do sleep 1000 & done; wait"])
    with Daemon() as daemon:
        attach(daemon, group, 99)
        with group.running(crowd), workloads.redis(folder) as redis:
            (group.directory / "cgroup.procs").write_text(str(redis.pid))
            for work in [workloads.clang(folder), workloads.python_json(folder), redis.load()]:
                measure(group.around(work))
            uses = {"just after loading the tables": daemon.memory()}
            time.sleep(4)
            uses["recording"] = daemon.memory()
            daemon.report("samples")
            uses["just after a report"] = daemon.memory()
            time.sleep(22)
            uses["22 s after a report"] = daemon.memory()
    print_table(["memory (MB)", *uses["recording"], "total"],
                ([when, *(part / MB for part in use.values()), sum(use.values()) / MB]
                 for when, use in uses.items()))


def short_processes(folder: Path, group: Cgroup) -> None:
    files = 600
    with Daemon() as daemon:
        attach(daemon, group, 999)
        measure(group.around(c_build(folder, files)))
        daemon.profctl("detach")
        folded = daemon.profctl("report", "--format", "folded", "--metric", "samples").out
    stacks = [line.rpartition(" ") for line in folded.splitlines()]
    samples = sum(int(count) for _, _, count in stacks)
    bad = sum(int(count) for stack, _, count in stacks
              if any(mark in stack for mark in ("[truncated]", "[unknown]", "[lost]")))
    print_table(["parallel C build", "processes", "samples", "complete and named (%)"],
                [["gcc -O2", 4 * files, samples, 100 * (1 - bad / samples)]])


def main() -> None:
    with scratch() as folder, cgroup() as group:
        steady_cost(folder, group)
        memory(folder, group)
        short_processes(folder, group)
        works = {"sqlite3": workloads.sqlite(folder, 3), "python3": workloads.python_json(folder, 3),
                 "clang": workloads.clang(folder)}
        print_table(["999 Hz, with the report", "native CPU (s)", "profd adds (s)", "perf adds (s)",
                     "ratio", "profd's file (kB)", "perf's (kB)", "times smaller"],
                    [beside_perf(folder, group, name, work) for name, work in works.items()])
