"""The memory of the daemon, its workers and the client under heavy work, and afterwards."""

import json
import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import median

from bench.harness import PROFCTL, ROOT, Command, Daemon, compile_program, measure
from bench.harness import print_table, resident_bytes, scratch, workloads
from bench.harness.cgroup import memory_cgroup
from bench.harness.large_program import large_program
from bench.harness.results import chosen

Row = tuple[str, str, str]  # What was measured, the result and the target.

IDLE_SECONDS = 10
LIMIT = 512 << 20


def megabytes(count: float) -> str:
    return f"{count / 1e6:.0f} MB"


def hoard(folder: Path, depth: int, blocks: int) -> Command:
    program = compile_program(str(ROOT / "tests/e2e/daemon/programs/hoard.c"), folder)
    return Command([program, str(depth), str(blocks)])


@contextmanager
def highest(read: Callable[[], int]) -> Iterator[list[int]]:
    """Gives a list whose one item is the highest reading so far."""
    result = [0]
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.05):
            with suppress(OSError, IndexError):  # A thread or a worker has just ended.
                result[0] = max(result[0], read())

    with ThreadPoolExecutor() as pool:
        pool.submit(watch)
        try:
            yield result
        finally:
            done.set()


@contextmanager
def recording(daemon: Daemon, work: Command, *record: str) -> Iterator["subprocess.Popen[bytes]"]:
    """`profctl run` in the background, which passes its termination on to the work."""
    with subprocess.Popen(work.under(PROFCTL, "run", *record, "--").argv,
                          env={**os.environ, "PROFD_SOCKET": str(daemon.socket)},
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as run:
        try:
            yield run
        finally:
            run.terminate()
            run.communicate()


def idle(daemon: Daemon) -> Row:
    time.sleep(IDLE_SECONDS)
    return (f"... {IDLE_SECONDS} s later, with workers and BPF maps",
            megabytes(sum(daemon.memory().values())), "100 MB")


def million_stacks(folder: Path) -> Iterator[Row]:
    with Daemon() as daemon:
        client = daemon.run(hoard(folder, 20, 0), "--freq", "0")
        yield "a million distinct stacks: the daemon", megabytes(daemon.peak_bytes()), "400 MB"
        yield "... the client", megabytes(client.peak_rss), "400 MB"
        report = daemon.report("inuse_objects")
        yield "... accuracy", f"{report['accuracy']}, {len(report['warnings'])} warnings", "exact"
        yield idle(daemon)


def compile_with_clang(folder: Path) -> Iterator[Row]:
    with Daemon() as daemon:
        daemon.run(workloads.clang(folder))
        yield "one clang compile: the daemon", megabytes(daemon.peak_bytes()), "300 MB"
        yield idle(daemon)


def reloaded_plugin(folder: Path) -> Iterator[Row]:
    plugins = [compile_program("reloader.c", folder, "-shared", "-fPIC", f"-DPLUGIN_BYTES={size}")
               .rename(folder / f"plugin{size}.so") for size in (100, 700)]
    work = Command([compile_program("reloader.c", folder), *plugins])
    with Daemon() as daemon, recording(daemon, work):
        time.sleep(15)
        before = daemon.memory()
        time.sleep(30)
        after = daemon.memory()
    growth = sum(after[part] - before[part] for part in ("daemon", "BPF maps"))
    yield "plugins reloaded in a loop: growth in a minute", megabytes(2 * growth), "flat"


def million_functions(folder: Path) -> Iterator[Row]:
    program = large_program(folder, 1_000_000)
    with Daemon() as daemon:
        def largest_worker() -> int:
            return max((resident_bytes(pid, peak=True) for pid in daemon.workers()), default=0)

        with highest(largest_worker) as worker:
            cost = daemon.run(Command([program]))
            time.sleep(0.1)
        status = json.loads(daemon.profctl("status", "--format", "json").out)
        counted = sum(daemon.memory().values())
        yield (f"a million functions in {megabytes(program.stat().st_size)}: the largest worker",
               megabytes(worker[0]), "300 MB")
        yield "... recording and naming, CPU time", f"{cost.cpu:.0f} s", ""
        yield "... `status` afterwards", megabytes(status["resident_bytes"]), megabytes(counted)
        yield idle(daemon)


def reports_under_limit(folder: Path) -> Iterator[Row]:
    work = hoard(folder, 20, 0)
    with memory_cgroup(LIMIT) as cgroup, Daemon(cgroup.around) as daemon, ExitStack() as stack:
        peak = stack.enter_context(highest(lambda: sum(daemon.memory().values())))
        for _ in range(2):
            run = stack.enter_context(recording(daemon, work, "--freq", "0"))
            assert run.stdout is not None
            run.stdout.readline()
        name = f"two reports of a million stacks at once, under a limit of {megabytes(LIMIT)}"
        try:
            with ThreadPoolExecutor() as pool:
                reports = list(pool.map(daemon.report, ["alloc_objects"] * 2, ["r1", "r2"]))
        except RuntimeError:
            if daemon.process.wait(5) >= 0:
                raise
            yield name, "killed", "under the limit"
            return
        yield name, megabytes(max(peak[0], daemon.peak_bytes())), "under the limit"
        leaves = [row["self"] for report in reports for row in report["rows"] if row["name"] == "Leaf"]
        yield "... allocations in the right function", f"{sum(leaves):,}", f"{2 << 20:,}"


def growing_heap(folder: Path) -> Iterator[Row]:
    work = hoard(folder, 0, 30_000_000)
    with Daemon() as daemon:
        pauses = [[float(cost.out.split()[0]) for cost in (measure(work), daemon.run(work))]
                  for _ in range(3)]
        native, recorded = (f"{1000 * median(seconds):.0f} ms" for seconds in zip(*pauses))
        yield "30 million live blocks: the longest pause", f"{recorded} ({native} alone)", "50 ms"
        yield "... the daemon", megabytes(daemon.peak_bytes()), ""
        yield "... accuracy", daemon.report("inuse_objects")["accuracy"], "exact"
        yield idle(daemon)


def main() -> None:
    cases = chosen({"stacks": million_stacks, "clang": compile_with_clang,
                    "plugin": reloaded_plugin, "worker": million_functions,
                    "limit": reports_under_limit, "blocks": growing_heap})
    with scratch() as folder:
        print_table(["work", "measured", "target"],
                    (row for case in cases.values() for row in case(folder)))
