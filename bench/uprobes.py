"""What uprobes cost beside empty ones, and what a plain attach costs a busy redis-server."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

from bench.harness import (Command, Daemon, compile_program, interleave_values, measure,
                           print_table, scratch, workloads)

ROUNDS = 3
ATTACHED_SECONDS = 20
OTHER_SECONDS = 4


@dataclass(frozen=True)
class Served:
    per_second: float
    worst_ms: float


def probe_costs() -> None:
    with scratch() as folder, Daemon() as daemon:
        pairs = Command([compile_program("probed_pairs.c", folder)])

        def probed(mode: str) -> Callable[[], float]:
            record = ["--freq", "0", "--heap", mode, "--heap-source", "uprobes"]
            return lambda: float(daemon.run(pairs, *record).out)

        costs = interleave_values({
            "native": lambda: float(measure(pairs).out),
            "empty probes": lambda: float(measure(Command([*pairs.argv, "empty"])).out),
            "--heap exact": probed("exact"),
            "--heap count": probed("count"),
        })
    print_table(["malloc and free", "ns", "of empty probes"],
                ([name, round(ns), ns / costs["empty probes"]] for name, ns in costs.items()))


def serve(redis: workloads.Redis, seconds: float) -> Served:
    """Full load, in batches, for at least so long."""
    batch = 500_000
    busy = worst = 0.0
    requests = 0
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        row = measure(redis.load(batch)).out.splitlines()[-1].replace('"', "").split(",")
        requests += batch
        busy += batch / float(row[1])
        worst = max(worst, float(row[-1]))
    return Served(requests / busy, worst)


def redis_round(redis: workloads.Redis) -> dict[str, Served]:
    """Each phase, between two native ones."""
    results = {"native": serve(redis, OTHER_SECONDS)}
    with Daemon() as daemon:
        daemon.attach(redis.pid)
        results["plain attach"] = serve(redis, ATTACHED_SECONDS)
        daemon.profctl("detach")
        daemon.attach(redis.pid, "--heap", "exact")
        daemon.profctl("detach")
        results["after detach"] = serve(redis, OTHER_SECONDS)
        daemon.attach(redis.pid, "--heap", "exact")
        daemon.process.kill()
        daemon.process.wait()
        results["after kill -9"] = serve(redis, OTHER_SECONDS)
    results["native again"] = serve(redis, OTHER_SECONDS)
    return results


def main() -> None:
    probe_costs()
    with scratch() as folder, workloads.redis(folder) as redis:
        serve(redis, 1)
        rounds = [redis_round(redis) for _ in range(ROUNDS)]

    def share(run: dict[str, Served], name: str) -> float:
        return 2 * run[name].per_second / (run["native"].per_second + run["native again"].per_second)

    print_table(["redis-server", "requests/s", "of native", "worst latency (ms)"],
                ([name, round(median(run[name].per_second for run in rounds)),
                  median(share(run, name) for run in rounds),
                  max(run[name].worst_ms for run in rounds)] for name in rounds[0]))
