"""What --wall costs, beside `perf record` of every context switch with its stack."""

import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.harness import Command, Daemon, compile_program, print_table, scratch, twins, workloads
from bench.harness.dialogue import dialogue, rate_kept, recorded
from bench.harness.results import ROUNDS, chosen

WALL = ("--wall", "--heap", "off")


@contextmanager
def perf_recording(folder: Path, pid: int) -> Iterator[None]:
    """With stacks that it can unwind without frame pointers. It throws the samples away."""
    with subprocess.Popen(["perf", "record", "-q", "-N", "-e", "context-switches", "-c", "1",
                           "--call-graph", "dwarf", "-p", str(pid), "-o", "-"], cwd=folder,
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as perf:
        time.sleep(0.5)
        try:
            yield
        finally:
            perf.send_signal(signal.SIGINT)


@contextmanager
def settled(daemon: Daemon, pid: int) -> Iterator[None]:
    """By then a process that switches often has lost its perf events, and wake-ups are watched
    only if a thread has waited for a lock."""
    with recorded(daemon, pid, *WALL):
        time.sleep(3.3)
        yield


def compare(folder: Path, daemon: Daemon, name: str, pid: int, rate: Callable[[], float]) -> None:
    print_table([name, "a second", "kept under --wall: at first", "after 3 s", "kept under perf"],
                [["median (quartiles)", round(rate()),
                  rate_kept(rate, lambda: recorded(daemon, pid, *WALL), ROUNDS),
                  rate_kept(rate, lambda: settled(daemon, pid), 4 * ROUNDS),
                  rate_kept(rate, lambda: perf_recording(folder, pid), ROUNDS)]])


def redis(folder: Path, daemon: Daemon, _switcher: Path) -> None:
    with workloads.redis(folder) as server:
        compare(folder, daemon, "redis-server's requests", server.pid,
                lambda: server.throughput(60_000, pipeline=1))


def switches(folder: Path, daemon: Daemon, switcher: Path) -> None:
    with dialogue(twins.on_shared_core(Command([switcher, "switch"]))) as program:
        compare(folder, daemon, "two threads' switches", program.pid, program.rate)


def bystander(folder: Path, daemon: Daemon, switcher: Path) -> None:
    """The recorded process waits for a lock, so every wake-up on the machine is looked at."""
    with (dialogue(twins.on_shared_core(Command([switcher, "switch"]))) as other,
          dialogue(Command([switcher, "contend"])) as program):
        compare(folder, daemon, "an unrecorded process's switches", program.pid, other.rate)


def crowd(_folder: Path, daemon: Daemon, switcher: Path) -> None:
    seconds = 10
    with dialogue(Command([switcher, "block"])) as program:
        program.ask()
        with recorded(daemon, program.pid, *WALL):
            time.sleep(2)
            before = daemon.cpu_seconds()
            time.sleep(seconds)
            share = (daemon.cpu_seconds() - before) / seconds
    report = daemon.report("wait")
    print_table(["5,000 blocked threads", "of a CPU (%)", "between looks (ms)", "complete (%)"],
                [["the daemon, with its BPF", 100 * share, report["wall_interval_ns"] / 1e6,
                  100 * report["complete_share"]]])


def main() -> None:
    parts = chosen({"redis": redis, "switches": switches, "bystander": bystander, "crowd": crowd})
    with scratch() as folder, Daemon() as daemon:
        switcher = compile_program("switcher.c", folder)
        for part in parts.values():
            part(folder, daemon, switcher)
