"""What a reading for --resident costs, beside a read of smaps, and how much it explains."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

from bench.harness import Command, Daemon, compile_program, measure, print_table, resident_bytes
from bench.harness import PROFCTL, scratch, twins, workloads
from bench.harness.dialogue import dialogue, rate_kept, recorded
from bench.harness.results import ROUNDS, chosen

GIB = 1 << 30


def time_readings(daemon: Daemon, program: Path, block_bytes: int) -> list[object]:
    """Each report takes a reading. Its time is all charged to that."""
    with dialogue(Command([program, str(block_bytes)])) as target:
        target.listen()
        with recorded(daemon, target.pid, "--resident", "--inject", "--freq", "0"):
            target.tell()
            target.ask()
            gibs = resident_bytes(target.pid) / GIB

            def cost(read: Callable[[], object]) -> tuple[float, float]:
                rounds = []
                for _ in range(ROUNDS):
                    target.ask()
                    start = time.perf_counter()
                    read()
                    rounds.append(((time.perf_counter() - start) / gibs, target.ask()))
                return 1000 * median(took for took, _ in rounds), 1000 * median(gap for _, gap in rounds)

            ours = cost(partial(daemon.report, "resident"))
            theirs = cost(Path(f"/proc/{target.pid}/smaps").read_text)
    return [block_bytes, gibs, *ours, *theirs]


def readings(folder: Path, daemon: Daemon) -> None:
    program = compile_program("resident_gib.c", folder)
    print_table(["block (bytes)", "RSS (GiB)", "a report (ms a GiB)", "target's longest step (ms)",
                 "smaps (ms a GiB)", "longest step (ms)"],
                (time_readings(daemon, program, size) for size in (1 << 20, 4096, 256, 64)))


def serve_redis(folder: Path, daemon: Daemon) -> None:
    server = workloads.Redis(0, folder / "redis.sock")
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(daemon.measure,
                          workloads.redis_server(folder).under(PROFCTL, "run", "--resident", "--"))
        while not server.socket.exists() and not run.done():
            time.sleep(0.01)
        server.throughput()
        measure(Command(["redis-cli", "-s", server.socket, "shutdown", "nosave"]))
        run.result()


def remainders(folder: Path, daemon: Daemon) -> None:
    works = {"sqlite3": workloads.sqlite(folder), "clang": workloads.clang(folder),
             "Python": workloads.python_json(folder)}
    runs: dict[str, Callable[[], object]] = {
        name: partial(daemon.run, work, "--resident") for name, work in works.items()}
    runs["redis-server"] = partial(serve_redis, folder, daemon)
    rows = []
    for name, run in runs.items():
        run()
        report = daemon.report("resident")
        unexplained = sum(row["self"] for row in report["rows"] if row["name"] == "[unexplained]")
        rows.append([name, report["total"] / (1 << 20), report["total"] / report["rss_peak"],
                     100 * unexplained / report["total"]])
    print_table(["under run", "the parts (MiB)", "of the kernel's peak", "unexplained (%)"], rows)


def bystander(folder: Path, daemon: Daemon) -> None:
    switcher = compile_program("switcher.c", folder)
    with (dialogue(twins.on_shared_core(Command([switcher, "call"]))) as other,
          dialogue(Command([switcher, "contend"])) as program):
        kept = rate_kept(other.rate, lambda: recorded(daemon, program.pid, "--resident"), ROUNDS)
        print_table(["an unrecorded process", "a second", "kept"],
                    [["empty system calls", round(other.rate()), kept]])


def main() -> None:
    parts = chosen({"readings": readings, "remainders": remainders, "bystander": bystander})
    with scratch() as folder, Daemon() as daemon:
        for part in parts.values():
            part(folder, daemon)
