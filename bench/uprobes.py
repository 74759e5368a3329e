"""What uprobes cost beside empty ones, and what a plain attach costs a busy redis-server."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

from bench.harness import (Command, Daemon, compile_program, interleave_values, measure,
                           print_table, scratch, workloads)
from bench.harness.results import ROUNDS

PROBE_ROUNDS = 21
ATTACHED_SECONDS = 20
NATIVE_SECONDS = 10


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
        }, PROBE_ROUNDS)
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


def serve_attached(redis: workloads.Redis) -> Served:
    with Daemon() as daemon:
        daemon.attach(redis.pid)
        return serve(redis, ATTACHED_SECONDS)


def main() -> None:
    probe_costs()
    with scratch() as folder, workloads.redis(folder) as redis:
        serve(redis, 1)
        native, attached = [serve(redis, NATIVE_SECONDS)], []
        for _ in range(ROUNDS):
            attached.append(serve_attached(redis))
            native.append(serve(redis, NATIVE_SECONDS))
    shares = [2 * run.per_second / (before.per_second + after.per_second)
              for run, before, after in zip(attached, native, native[1:])]
    print_table(["redis-server", "requests/s", "worst latency (ms)"],
                ([name, round(median(run.per_second for run in runs)),
                  max(run.worst_ms for run in runs)]
                 for name, runs in {"native": native, "plain attach": attached}.items()))
    print_table(["plain attach, of the native runs around it", "least", "most"],
                [[median(shares), min(shares), max(shares)]])
