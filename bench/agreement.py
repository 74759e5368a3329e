"""Allocation calls, peak and leaked bytes on stock sqlite3, beside heaptrack's."""

from pathlib import Path

from bench.harness import Command, Daemon, measure, print_table, scratch, workloads

# Heaptrack loads libstdc++ into its target, counts that library's pool for exceptions, and frees
# the pool at exit.
WITH_LIBSTDCXX = {"LD_PRELOAD": "libstdc++.so.6"}


def by_heaptrack(work: Command, folder: Path) -> list[int]:
    measure(work.under("heaptrack", "-o", folder / "heaptrack"))
    (data,) = folder.glob("heaptrack.*")
    totals = []
    # Its summary rounds; its folded stacks do not.
    for cost in ["allocations", "peak", "leaked"]:
        stacks = folder / f"{cost}.folded"
        measure(Command(["heaptrack_print", data, "--disable-builtin-suppressions",
                         "--flamegraph-cost-type", cost, "--print-flamegraph", stacks]))
        totals.append(sum(int(line.rpartition(" ")[2]) for line in stacks.read_text().splitlines()))
    return totals


def by_profd(daemon: Daemon, work: Command, source: str) -> list[int]:
    daemon.run(work, "--freq", "0", "--heap-source", source)
    return [daemon.report(metric)["total"]
            for metric in ["alloc_objects", "peak_space", "inuse_space"]]


def main() -> None:
    with scratch() as folder, Daemon() as daemon:
        work = workloads.sqlite(folder, scale=0.05)
        with_libstdcxx = Command(work.argv, WITH_LIBSTDCXX)
        results = {
            "profd, uprobes": by_profd(daemon, work, "uprobes"),
            "profd, in-process": by_profd(daemon, work, "best"),
            "profd, with libstdc++ loaded": by_profd(daemon, with_libstdcxx, "best"),
            "heaptrack": by_heaptrack(work, folder),
        }
    print_table(["sqlite3", "calls", "peak bytes", "bytes left at exit"],
                ([name, *(f"{total:,}" for total in totals)] for name, totals in results.items()))
