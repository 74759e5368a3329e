"""The in-process library beside heaptrack and massif."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.harness import PROFCTL, Command, Cost, Daemon, compile_program, interleave
from bench.harness import measure, print_table, scratch, workloads
from bench.harness.daemon import family_cpu
from bench.harness.results import ROUNDS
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


def run_profiled(daemon: Daemon, work: Command, record: tuple[str, ...]) -> Cost:
    """The wall time is the program's own. The CPU time includes the daemon's, report and all."""
    cost = daemon.run(work, *record)
    return replace(cost, wall=float(re.findall(r"^real ([\d.]+) s", cost.err, re.MULTILINE)[-1]))


def compare_program(title: str, work: Command, daemon: Daemon, folder: Path) -> None:
    daemon.run(work, *SAMPLED)  # The daemon reads each file once, however often it is run.
    compare(title, {
        "native": partial(measure, work),
        "profd sampled": partial(run_profiled, daemon, work, SAMPLED),
        "profd exact": partial(run_profiled, daemon, work, EXACT),
        **{name: partial(measure, work.under(*tool)) for name, tool in peers(folder).items()},
    })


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
        loop = compile_program("malloc_loop.c", folder)
        for threads in (1, 2, 8):
            compare_program(f"malloc loop, threads: {threads}",
                            Command([loop, str(threads), str(LOOP_PAIRS)]), daemon, folder)
        programs = {"sqlite3": workloads.sqlite(folder), "Python": workloads.python_json(folder)}
        for name, work in programs.items():
            compare_program(name, work, daemon, folder)
        compare_redis(daemon, folder)
