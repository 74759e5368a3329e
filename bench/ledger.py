"""What the heap ledger costs: time per event, and the daemon's memory per live block."""

from pathlib import Path
from statistics import median

from bench.harness import ROOT, Command, Daemon, compile_program, measure
from bench.harness import print_table, resident_bytes, scratch

HEAPS = [
    ("churn", 100, 300),
    ("churn", 100_000, 3_000),
    ("churn", 10_000_000, 3_000),
    ("grow", 10_000_000, 300),
    ("grow", 10_000_000, 100_000),
]
LEDGER_SOURCES = [*sorted((ROOT / "daemon/model/heap").glob("*.cc")),
                  ROOT / "daemon/base/memory_budget.cc"]


def time_per_event(folder: Path) -> None:
    abseil = measure(Command(["pkg-config", "--libs", "absl_flat_hash_map", "absl_hash"])).out
    program = compile_program("ledger_events.cc", folder, "-DNDEBUG", *LEDGER_SOURCES,
                              *abseil.split())
    rows = []
    for pattern, blocks, stacks in HEAPS:
        command = Command([program, pattern, str(blocks), str(stacks)])
        cost = median(float(measure(command).out) for _ in range(3))
        rows.append([pattern, f"{blocks:,}", f"{stacks:,}", f"{cost:.1f}"])
    print_table(["ledger alone", "live blocks", "stacks", "ns per event"], rows)


def memory_per_block(folder: Path, blocks: int = 10_000_000) -> None:
    program = compile_program("live_blocks.c", folder)
    with Daemon() as daemon:
        daemon.run(Command([program, "1"]), "--freq", "0")
        before = resident_bytes(daemon.process.pid)
        daemon.run(Command([program, str(blocks)]), "--freq", "0")
        growth = resident_bytes(daemon.process.pid, peak=True) - before
        report = daemon.report("inuse_objects")
    print_table(["live blocks reported", "accuracy", "daemon's peak bytes per block"],
                [[f"{report['total']:,}", report["accuracy"], growth / blocks]])


def main() -> None:
    with scratch() as folder:
        time_per_event(folder)
        memory_per_block(folder)
