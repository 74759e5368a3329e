"""The in-process library beside heaptrack and massif. profd's times include naming and saving."""

import os
import select
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.harness import PROFCTL, Command, Cost, Daemon, compile_program, interleave
from bench.harness import interleave_values, measure, print_table, scratch, workloads
from bench.harness.daemon import family_cpu
from bench.harness.results import ROUNDS, chosen
from bench.sampled import EXACT, SAMPLED

LOOP_PAIRS = 4_000_000
REDIS_REQUESTS = 200_000
# The peers are so slow that fewer rounds tell them apart.
PEER_ROUNDS = {"heaptrack": min(ROUNDS, 3), "massif": 1}


def peers(folder: Path) -> dict[str, tuple[str | Path, ...]]:
    return {
        "heaptrack": ("heaptrack", "-o", folder / "heaptrack"),
        "massif": ("valgrind", "--tool=massif", f"--massif-out-file={folder / 'massif'}"),
    }


def at_most(rounds: int, run: Callable[[], Cost]) -> Callable[[], Cost]:
    """After so many runs, repeats their median."""
    costs: list[Cost] = []

    def next_cost() -> Cost:
        if len(costs) >= rounds:
            return sorted(costs, key=lambda cost: cost.wall)[rounds // 2]
        costs.append(run())
        return costs[-1]

    return next_cost


def compare(title: str, variants: dict[str, Callable[[], Cost]]) -> None:
    costs = interleave({name: at_most(PEER_ROUNDS.get(name, ROUNDS), run)
                        for name, run in variants.items()})
    native, heaptrack = costs["native"], costs["heaptrack"]
    print_table(
        [title, "wall (s)", "ratio", "added / heaptrack's", "CPU (s)", "ratio",
         "added / heaptrack's"],
        ([name, cost.wall, cost.wall / native.wall,
          (cost.wall - native.wall) / (heaptrack.wall - native.wall),
          cost.cpu, cost.cpu / native.cpu, (cost.cpu - native.cpu) / (heaptrack.cpu - native.cpu)]
         for name, cost in costs.items()))


def program_variants(work: Command, daemon: Daemon, folder: Path) -> dict[str, Callable[[], Cost]]:
    saved = folder / "profile.pb.gz"
    daemon.run(work, *SAMPLED)  # The daemon reads each file once, however often it is run.
    return {
        "native": partial(measure, work),
        "profd sampled": partial(daemon.run, work, *SAMPLED, "-o", saved),
        "profd exact": partial(daemon.run, work, *EXACT, "-o", saved),
        **{name: partial(measure, work.under(*tool)) for name, tool in peers(folder).items()},
    }


def compare_program(title: str, work: Command, daemon: Daemon, folder: Path) -> None:
    compare(title, program_variants(work, daemon, folder))


def compare_loop(threads: int, daemon: Daemon, folder: Path) -> None:
    work = Command([compile_program("malloc_loop.c", folder), str(threads), str(LOOP_PAIRS)])
    compare_program(f"malloc loop, threads: {threads}", work, daemon, folder)


def compare_clang(daemon: Daemon, folder: Path) -> None:
    """The worst case, with deep stacks that seldom repeat. massif would take minutes."""
    work = workloads.clang(folder)

    def first_run() -> Cost:
        with Daemon() as new:
            return new.run(work, *EXACT, "-o", folder / "profile.pb.gz")

    variants = program_variants(work, daemon, folder)
    del variants["massif"]
    compare("clang", {**variants, "profd exact, new daemon": first_run})


def seconds_to_report(daemon: Daemon, work: Command, *record: str) -> float:
    """From the command's exit until profctl has printed the report and ended."""
    command = work.under(PROFCTL, "run", "--socket", daemon.socket, *record, "--")
    with subprocess.Popen(command.argv, stderr=subprocess.DEVNULL) as profctl:
        children = Path(f"/proc/{profctl.pid}/task/{profctl.pid}/children")
        while not (child := children.read_text()) and profctl.poll() is None:
            time.sleep(0.01)
        ending = os.pidfd_open(int(child))
        select.select([ending], [], [])
        exited = time.perf_counter()
        os.close(ending)
        if profctl.wait() != 0:
            raise RuntimeError(f"status {profctl.returncode} from {command.argv}")
        return time.perf_counter() - exited


def time_report(daemon: Daemon, folder: Path) -> None:
    work = workloads.clang(folder)

    def first_run() -> float:
        with Daemon() as new:
            return seconds_to_report(new, work)

    daemon.run(work, *SAMPLED)
    seconds = interleave_values({"profctl run": partial(seconds_to_report, daemon, work),
                                 "profctl run, new daemon": first_run})
    print_table(["clang", "from its exit to the report (s)"], seconds.items())


def serve_load(daemon: Daemon, *tool: str | Path) -> Cost:
    """The time to serve a fixed load, and the CPU time of the server and its tools."""
    with scratch() as folder, workloads.redis(folder, lambda it: it.under(*tool)) as redis:
        before = family_cpu(redis.pid) + daemon.cpu_seconds()
        wall = REDIS_REQUESTS / redis.throughput(REDIS_REQUESTS)
        return Cost(wall, family_cpu(redis.pid) + daemon.cpu_seconds() - before)


def compare_redis(daemon: Daemon, folder: Path) -> None:
    run = (PROFCTL, "run", "--socket", daemon.socket)
    tools = {"native": (), "profd sampled": (*run, *SAMPLED, "--"),
             "profd exact": (*run, *EXACT, "--"), **peers(folder)}
    compare("redis-server", {name: partial(serve_load, daemon, *tool)
                             for name, tool in tools.items()})


def main() -> None:
    with scratch() as folder, Daemon() as daemon:
        parts: dict[str, Callable[[Daemon, Path], None]] = {
            **{f"loop{threads}": partial(compare_loop, threads) for threads in (1, 2, 8)},
            "sqlite3": partial(compare_program, "sqlite3", workloads.sqlite(folder)),
            "python": partial(compare_program, "Python", workloads.python_json(folder)),
            "redis": compare_redis,
            "clang": compare_clang,
            "report": time_report,
        }
        for part in chosen(parts).values():
            part(daemon, folder)
