"""Complete stacks on stock programs, beside perf; very many stacks; a 3:1 split; the first report on clang."""

import re
from pathlib import Path

from bench.harness import PROFCTL, Command, Daemon, compile_program, interleave_values, measure
from bench.harness import print_table, resident_bytes, scratch, workloads

CPU_ONLY = ("--heap", "off", "--freq", "999")


def share(part: int, whole: int) -> str:
    return f"{100 * part / whole:.2f}% of {whole}"


def profd_complete(daemon: Daemon, work: Command, unwind: str) -> str:
    daemon.run(work, *CPU_ONLY, "--unwind", unwind)
    report = daemon.report("samples")
    cut = sum(row["inclusive"] for row in report["rows"] if row["name"] == "[truncated]")
    return share(report["total"] - cut, report["total"])


def perf_complete(folder: Path, work: Command, call_graph: str) -> str:
    """A stack counts if it gets as far as glibc's call of main, or the dynamic linker's start."""
    data = folder / "perf.data"
    measure(work.under("perf", "record", "-q", "-N", "-F", "999", "-e", "cpu-clock",
                       "--call-graph", call_graph, "-o", data, "--"))
    script = Command(["perf", "script", "-i", data, "-F", "comm,ip,sym", "--no-inline",
                      "--max-stack", "512"])
    stacks = measure(script).out.strip().split("\n\n")
    root = re.compile(r" (_start|__libc_start_main\S*|_dl_start_user)$", re.MULTILINE)
    return share(sum(1 for stack in stacks if root.search(stack)), len(stacks))


def completeness(folder: Path) -> None:
    works = {"sqlite3": workloads.sqlite(folder, 2), "python3": workloads.python_json(folder, 2),
             "clang": workloads.clang(folder)}
    with Daemon() as daemon:
        rows = [[name, profd_complete(daemon, work, "kernel"), profd_complete(daemon, work, "copy"),
                 perf_complete(folder, work, "fp"), perf_complete(folder, work, "dwarf")]
                for name, work in works.items()]
    print_table(["complete stacks", "profd", "profd --unwind copy", "perf -g",
                 "perf --call-graph dwarf"], rows)


def many_stacks(folder: Path) -> None:
    """Work that has more distinct stacks than most, with the default options."""
    works = {"eight clang compiles": workloads.clang(folder).under(
                 "sh", "-ec", 'for _ in 1 2 3 4 5 6 7 8; do "$@"; done', "sh"),
             "a recursive parser": Command([compile_program("parser.c", folder), "3000000"])}
    rows = []
    for name, work in works.items():
        with Daemon() as daemon:
            daemon.run(work)
            for metric in ("samples", "alloc_objects"):
                report = daemon.report(metric)
                rows.append([name, metric, *(
                    share(sum(row["inclusive"] for row in report["rows"] if row["name"] == frame),
                          report["total"])
                    for frame in ("[unknown]", "[recursion]", "[omitted]")),
                    f"{resident_bytes(daemon.process.pid, peak=True) / 1e6:.0f}"])
    print_table(["many stacks", "metric", "[unknown]", "folded", "cut", "daemon's peak (MB)"], rows)


def split(folder: Path) -> None:
    with Daemon() as daemon:
        daemon.run(Command([compile_program("three_to_one.c", folder, "-falign-loops=64")]), *CPU_ONLY)
        cpu = {row["name"]: row["inclusive"] for row in daemon.report("cpu")["rows"]}
    print_table(["3:1 split", "due (%)", "reported (%)"],
                [["Heavy", 75.0, 100 * cpu["Heavy"] / (cpu["Heavy"] + cpu["Light"])]])


def first_report_seconds(folder: Path) -> float:
    """With a new daemon, which has named nothing yet: `run` would, for its summary."""
    with Daemon() as daemon:
        attach_and_exec = '"$0" attach $$ --heap off --freq 999 && exec "$@"'
        daemon.measure(workloads.clang(folder).under("sh", "-c", attach_and_exec, PROFCTL))
        return daemon.profctl("report").wall


def main() -> None:
    with scratch() as folder:
        completeness(folder)
        many_stacks(folder)
        split(folder)
        times = interleave_values({"clang": lambda: first_report_seconds(folder)})
        print_table(["first report", "wall (s)"], times.items())
