"""A cgroup's recording: its CPU time at 99 Hz, its memory, and short processes' stacks."""

import ctypes
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

from bench.harness import Command, Cost, Daemon, compile_program, measure, print_table, scratch
from bench.harness import twins, workloads
from bench.harness.cgroup import Cgroup, c_build, cgroup
from bench.harness.results import ROUNDS, chosen

MB = 1e6


def attach(daemon: Daemon, group: Cgroup, freq: int) -> Cost:
    return daemon.profctl("attach", "--cgroup", group.directory, "--freq", str(freq))


@contextmanager
def bpf_statistics() -> Iterator[None]:
    """The kernel times BPF programs for as long as the descriptor is open."""
    descriptor = ctypes.CDLL("libbpf.so.1").bpf_enable_stats(0)
    try:
        yield
    finally:
        os.close(descriptor)


def interrupt_share(folder: Path, group: Cgroup) -> float:
    """What sampling at 999 Hz takes from any running program, a twin too, by its interrupts."""
    spin = twins.on_shared_core(Command([compile_program("stolen_time.c", folder)]))
    shares = []
    with Daemon() as daemon:
        for _ in range(min(ROUNDS, 3)):
            attach(daemon, group, 999)
            sampled = float(measure(spin).out)
            daemon.profctl("detach")
            shares.append(sampled - float(measure(spin).out))
    return median(shares)


def steady_cost(folder: Path, group: Cgroup) -> None:
    """A run's own time varies by more than 1%, so the kernel's account of the programs is used."""
    interrupts = interrupt_share(folder, group)
    work = group.around(workloads.sqlite(folder, 8))
    with Daemon() as daemon:
        attach(daemon, group, 99)
        measure(group.around(workloads.sqlite(folder, 1)))
        with bpf_statistics():
            before = daemon.cpu_seconds(), daemon.bpf_seconds()
            busy = measure(work).cpu
            own, bpf = daemon.cpu_seconds() - before[0], daemon.bpf_seconds() - before[1]
    percents = [100 * own / busy, 100 * bpf / busy, 100 * interrupts * 99 / 999]
    print_table(["99 Hz on a busy cgroup", "daemon (%)", "BPF programs (%)", "interrupts (%)",
                 "added CPU (%)"], [["sqlite3", *percents, sum(percents)]])


@contextmanager
def watching_memory(daemon: Daemon) -> Iterator[list[dict[str, int]]]:
    """Gives a list that gains a reading every 20 ms."""
    readings: list[dict[str, int]] = []
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            with suppress(OSError, IndexError):  # A worker has just ended.
                readings.append(daemon.memory())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield readings
    finally:
        done.set()
        watcher.join()


def memory(folder: Path, group: Cgroup) -> None:
    crowd = Command(["sh", "-c", "for i in $(seq 500); do sleep 1000 & done; wait"])
    with Daemon() as daemon, watching_memory(daemon) as readings:
        attach(daemon, group, 99)
        with group.running(crowd), workloads.redis(folder, group.around) as redis:
            for work in [workloads.clang(folder), workloads.python_json(folder), redis.load()]:
                measure(group.around(work))
            time.sleep(4)
            uses = {"recording": daemon.memory()}
            daemon.report("samples")
            uses["just after a report"] = daemon.memory()
            uses["at its highest"] = max(readings, key=lambda use: sum(use.values()))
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
        for part in chosen({"cpu": steady_cost, "memory": memory, "build": short_processes}).values():
            part(folder, group)
