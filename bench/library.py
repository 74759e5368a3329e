"""The in-process library beside heaptrack and massif: cost, accuracy, and what it leaves behind."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.harness import PROFCTL, Command, Cost, Daemon, compile_program, interleave
from bench.harness import interleave_values, measure, print_table, scratch, serving, workloads
from bench.harness.daemon import family_cpu
from bench.harness.results import ROUNDS

LOOP_PAIRS = 4_000_000
REDIS_REQUESTS = 200_000
# The peers are so slow that fewer rounds tell them apart.
PEER_ROUNDS = {"heaptrack": min(ROUNDS, 3), "massif": 1}
EXACT = ("--freq", "0", "--heap", "exact")
SAMPLED = ("--freq", "0", "--heap", "sampled")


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


@contextmanager
def redis_under(folder: Path, *tool: str | Path) -> Iterator[workloads.Redis]:
    socket = folder / "redis.sock"
    with serving(workloads.redis_server(folder).under(*tool), socket) as server:
        try:
            yield workloads.Redis(server.pid, socket)
        finally:
            # heaptrack is a script, which would leave the server running.
            measure(Command(["redis-cli", "-s", socket, "shutdown", "nosave"]))
            server.wait()


def serve_load(daemon: Daemon, *tool: str | Path) -> Cost:
    """The time to serve a fixed load, and the CPU time of the server and its tools."""
    with scratch() as folder, redis_under(folder, *tool) as redis:
        before = family_cpu(redis.pid) + daemon.cpu_seconds()
        wall = REDIS_REQUESTS / redis.throughput(REDIS_REQUESTS)
        return Cost(wall, family_cpu(redis.pid) + daemon.cpu_seconds() - before)


def compare_redis(daemon: Daemon, folder: Path) -> None:
    run = (PROFCTL, "run", "--socket", daemon.socket)
    tools = {"native": (), "profd sampled": (*run, *SAMPLED, "--"),
             "profd exact": (*run, *EXACT, "--"), **peers(folder)}
    compare("redis-server", {name: partial(serve_load, daemon, *tool)
                             for name, tool in tools.items()})


def sampling_error(title: str, work: Command, daemon: Daemon) -> list[object]:
    """Samples so that a site with 5% of the bytes gets 2,000 samples."""
    daemon.run(work, *EXACT)
    exact = daemon.report("alloc_space")
    sample_bytes = exact["total"] // (20 * 2000)
    daemon.run(work, *SAMPLED, "--sample-bytes", str(sample_bytes))
    sampled = daemon.report("alloc_space")
    estimates = {row["name"]: row["self"] for row in sampled["rows"]}
    errors = [abs(estimates.get(row["name"], 0) / row["self"] - 1)
              for row in exact["rows"] if row["self"] > exact["total"] / 20]
    return [title, sample_bytes, len(errors), 100 * max(errors), sampled["total"] / exact["total"]]


def redis_afterwards() -> None:
    with ExitStack() as stack:
        servers = {name: stack.enter_context(workloads.redis(stack.enter_context(scratch())))
                   for name in ("never injected", "after detach", "after kill -9 of profd")}
        with Daemon() as daemon:
            detached = daemon.attach(servers["after detach"].pid, "--inject")
            daemon.attach(servers["after kill -9 of profd"].pid, "--inject")
            for server in servers.values():
                server.throughput(REDIS_REQUESTS)
            daemon.profctl("detach", detached)
            daemon.process.kill()
        rates = interleave_values({name: partial(server.throughput, REDIS_REQUESTS)
                                   for name, server in servers.items()}, rounds=5 * ROUNDS)
    print_table(["redis-server with --inject", "requests a second", "ratio"],
                ([name, round(rate), rate / rates["never injected"]] for name, rate in rates.items()))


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
        print_table(["sampled", "--sample-bytes", "sites above 5%", "worst error (%)",
                     "total / exact"],
                    [sampling_error(name, work, daemon) for name, work in programs.items()])
    redis_afterwards()
