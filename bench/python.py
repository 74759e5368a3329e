"""What Python's frames cost, beside py-spy and memray, and whether the answers agree."""

import json
import math
import os
import shutil
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

from bench.harness import BUILD, Command, Daemon, interleave, measure, print_costs, print_table
from bench.harness import scratch, twins, workloads
from bench.harness.results import ROUNDS, chosen

PEERS = BUILD / "pythons/peers/bin"
STACKS = ("--freq", "999", "--heap", "off")
EXACT = ("--freq", "0", "--heap", "exact")
SAMPLED = ("--freq", "0", "--heap", "sampled")

# Sums memray's bytes of malloc and its like by the innermost Python function.
SUM_MEMRAY = """
import collections, json, sys
from memray import AllocatorType as A, FileReader
sums = collections.Counter()
for record in FileReader(sys.argv[1]).get_allocation_records():
    if record.allocator not in (A.FREE, A.MMAP, A.MUNMAP):
        for name, file, _ in record.stack_trace(1):
            sums[f"{name} {file}"] += record.size
print(json.dumps(sums))
"""


def install_peers() -> None:
    if (PEERS / "memray").exists():
        return
    path = f"{os.environ['PATH']}:/usr/local/bin"
    micromamba = shutil.which(os.environ.get("MAMBA_EXE", "micromamba"), path=path)
    if micromamba is None:
        raise SystemExit("py-spy and memray need micromamba: install it, or name it in MAMBA_EXE")
    measure(Command([micromamba, "create", "--yes", "--prefix", PEERS.parent,
                     "--channel", "conda-forge", "python=3.12", "py-spy", "memray"]))


def with_peers_python(work: Command) -> Command:
    return replace(work, argv=[PEERS / "python", *work.argv[1:]])


def under_py_spy(work: Command, output: Path) -> Command:
    """On two cores, 999 Hz keeps the program stopped nearly all the time. py-spy may fail as its
    command exits, after it has written its file."""
    return work.under(PEERS / "py-spy", "record", "--rate", "250", "--format", "raw",
                      "--output", output, "--").under(
        "sh", "-c", 'rm -f "$0"; "$@" || test -s "$0"', output)


def under_memray(work: Command, output: Path, *options: str) -> Command:
    return replace(work, argv=[work.argv[0], "-m", "memray", "run", "--force", "--quiet", *options,
                               "--output", output, *work.argv[1:]])


def converter(folder: Path) -> Command:
    """Python's own 2to3 on one of its modules: deep stacks, generators and small objects."""
    library = PEERS.parent / "lib/python3.12"
    script = folder / "convert.py"
    script.write_text("import sys, lib2to3.main\nlib2to3.main.main('lib2to3.fixes', sys.argv[1:])\n")
    return Command([PEERS / "python", script, library / "argparse.py"],
                   {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0", "PYTHONWARNINGS": "ignore"})


def costs(folder: Path, daemon: Daemon) -> None:
    works = {"JSON": with_peers_python(workloads.python_json(folder, 2)), "2to3": converter(folder)}
    for name, work in works.items():
        daemon.run(work, *EXACT)  # The daemon reads each file once.
        print_costs(interleave({
            "native": partial(measure, work),
            "profd, 999 Hz": partial(daemon.run, work, *STACKS),
            "py-spy, 250 Hz": partial(measure, under_py_spy(work, folder / "spy")),
            "profd, sampled heap": partial(daemon.run, work, *SAMPLED),
            "profd, every allocation": partial(daemon.run, work, *EXACT),
            "memray --native": partial(measure, under_memray(work, folder / "memray", "--native")),
        }, min(ROUNDS, 3)), name)


def small_costs(folder: Path, daemon: Daemon) -> None:
    """Those of a few percent, for which the runs above are too noisy."""
    def ratio(work: Command, record: tuple[str, ...]) -> float:
        twin, profiled = twins.beside_twin(work, lambda command: daemon.run(command, *record))
        return profiled.cpu / twin.cpu

    json_work = workloads.python_json(folder, 4)
    works = {"JSON, Python 3.12": with_peers_python(json_work), "JSON, Debian's Python": json_work,
             "2to3": converter(folder)}
    rows = []
    for name, work in works.items():
        daemon.run(work, *STACKS)
        samples = daemon.report("samples", "--ignore", r"^\[(truncated|unknown)\]$")["total"]
        complete = 100 * samples / daemon.report("samples")["total"]
        rows.append([name, complete, *(median(ratio(work, record) for _ in range(ROUNDS))
                                       for record in (STACKS, SAMPLED))])
    print_table(["CPU time over a twin's, with the daemon", "complete mixed stacks (%)", "999 Hz",
                 "sampled heap"], rows)


def objects(folder: Path, daemon: Daemon) -> None:
    work = replace(with_peers_python(workloads.python_json(folder, 4)), env={"PYTHONHASHSEED": "0"})
    print_costs(interleave({
        "native": partial(measure, work),
        "sampled": partial(daemon.run, work, "--python-objects", *SAMPLED),
        "every object": partial(daemon.run, work, "--python-objects", *EXACT),
    }), "--python-objects, on JSON")


def by_python_function(daemon: Daemon, metric: str) -> Counter[str]:
    """Ours, by the innermost Python function, under the name and file that the peers give."""
    rows = daemon.report(metric)["rows"]
    names = {row["name"] for row in rows if row.get("object") == "[python]"}
    sums: Counter[str] = Counter()
    for line in daemon.profctl("report", "--format", "folded", "--metric", metric).out.splitlines():
        stack, _, value = line.rpartition(" ")
        frames = [frame for frame in stack.split(";") if frame in names]
        if frames:
            sums[frames[-1].rpartition(".")[2]] += int(value)
    return sums


def agreement(folder: Path, daemon: Daemon) -> None:
    work = converter(folder)
    ours: Counter[str] = Counter()
    theirs: Counter[str] = Counter()
    for _ in range(ROUNDS):
        daemon.run(work, *STACKS)
        ours += by_python_function(daemon, "samples")
        measure(under_py_spy(work, folder / "spy"))
        for line in (folder / "spy").read_text().splitlines():
            stack, _, count = line.rpartition(" ")
            theirs[stack.rpartition(";")[2].partition(" (")[0]] += int(count)
    del theirs[""]  # Samples without frames, as in start-up.
    rows = []
    for name, _ in theirs.most_common(8):
        one, other = ours[name] / ours.total(), theirs[name] / theirs.total()
        noise = math.sqrt(other * (1 - other) * (1 / ours.total() + 1 / theirs.total()))
        rows.append([name, 100 * one, 100 * other, (one - other) / noise])
    print_table(["share of CPU in 2to3 (%)", "profd", "py-spy", "standard deviations apart"], rows)

    # memray's hook makes Python allocate an object for each call. Its own pools keep those out.
    work = replace(work, env={**work.env, "PYTHONMALLOC": "pymalloc"})
    daemon.run(work, *EXACT)
    ours = by_python_function(daemon, "alloc_space")
    measure(under_memray(work, folder / "memray"))
    theirs = Counter()
    sums = json.loads(measure(Command([PEERS / "python", "-c", SUM_MEMRAY, folder / "memray"])).out)
    for function, size in sums.items():
        # memray begins after its own imports.
        if "<frozen importlib" not in function:
            theirs[function.partition(" ")[0]] += size
    print_table(["bytes in 2to3", "profd", "memray", "difference (%)"],
                ([name, ours[name], size, 100 * (ours[name] / size - 1)]
                 for name, size in theirs.most_common(8)))


def main() -> None:
    parts = chosen({"costs": costs, "small_costs": small_costs, "objects": objects,
                    "agreement": agreement})
    install_peers()
    with scratch() as folder, Daemon() as daemon:
        for part in parts.values():
            part(folder, daemon)
