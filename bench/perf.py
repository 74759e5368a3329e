"""CPU sampling at 999 Hz beside perf, each with its report."""

from pathlib import Path
from statistics import median

from bench.harness import Command, Daemon, measure, print_table, scratch, twins, workloads
from bench.harness.cgroup import Cgroup, cgroup
from bench.harness.results import ROUNDS, chosen
from bench.service import attach, interrupt_share

# The most that perf allows; less cuts clang's stacks short.
PERF_STACK_BYTES = {"sqlite3": 16384, "python3": 16384, "clang": 65528}


def beside_perf(folder: Path, group: Cgroup, interrupts: float, name: str,
                work: Command) -> list[object]:
    saved, data = folder / "profile.pb.gz", folder / "perf.data"

    def profd_adds() -> tuple[float, float]:
        """A new daemon each time: it has no tables or names from an earlier round."""
        with Daemon() as daemon:
            attaching = attach(daemon, group, 999)
            twin, run = twins.beside_twin(work, lambda it: daemon.measure(group.around(it)))
            steps = [attaching, run, daemon.profctl("report", "-o", saved),
                     daemon.profctl("report", saved)]
        return twin.cpu, sum(step.cpu for step in steps) - twin.cpu * (1 - interrupts)

    def perf_adds() -> tuple[float, float]:
        record = ["perf", "record", "-q", "-N", "-F", "999", "-e", "cpu-clock", "-o", str(data),
                  "--call-graph", f"dwarf,{PERF_STACK_BYTES[name.removesuffix('-4')]}", "--"]
        twin, run = twins.beside_twin(work, lambda it: measure(it.under(*record)))
        report = measure(Command(["perf", "report", "-i", data, "--stdio", "--no-inline",
                                  "-g", "none"], {"DEBUGINFOD_URLS": ""}))
        return twin.cpu, run.cpu + report.cpu - twin.cpu

    rounds = [(*profd_adds(), *perf_adds()) for _ in range(ROUNDS)]
    native, ours, _, theirs = map(median, zip(*rounds))
    # Each as a share of its own twin's time, which tells how fast the machine then was.
    ratio = median((added / twin) / (perf_added / perf_twin)
                   for twin, added, perf_twin, perf_added in rounds)
    return [name, native, ours, theirs, ratio, saved.stat().st_size // 1000,
            data.stat().st_size // 1000, data.stat().st_size // saved.stat().st_size]


def main() -> None:
    with scratch() as folder, cgroup() as group:
        # Each takes about four seconds.
        works = {"sqlite3": workloads.sqlite(folder, 3), "python3": workloads.python_json(folder, 3),
                 "clang": workloads.clang(folder)}
        four_times = ("sh", "-c", 'for i in 1 2 3 4; do "$@" || exit; done', "sh")
        works = chosen(works | {f"{name}-4": work.under(*four_times)
                                for name, work in works.items()})
        interrupts = interrupt_share(folder, group)
        print_table(["999 Hz, with the report", "native CPU (s)", "profd adds (s)", "perf adds (s)",
                     "ratio", "profd's file (kB)", "perf's (kB)", "times smaller"],
                    (beside_perf(folder, group, interrupts, name, work)
                     for name, work in works.items()))
