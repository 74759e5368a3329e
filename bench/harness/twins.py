"""Costs of a few percent, on a machine whose speed changes by more than that from run to run.

The profiled program shares one core with an unprofiled twin. They take turns every few
milliseconds, so both meet the same machine, and their CPU times differ by what profiling adds.
"""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

from bench.harness.commands import Command, Cost, measure
from bench.harness.daemon import family_cpu
from bench.harness.workloads import Redis


def on_shared_core(command: Command) -> Command:
    return command.under("taskset", "-c", str(max(os.sched_getaffinity(0))))


def beside_twin(work: Command, profiled: Callable[[Command], Cost]) -> tuple[Cost, Cost]:
    """The twin's cost, and that of `profiled`, which is given the command to run."""
    with ThreadPoolExecutor(1) as pool:
        twin = pool.submit(measure, on_shared_core(work))
        cost = profiled(on_shared_core(work))
        return twin.result(), cost


def serve_together(servers: Mapping[str, Redis], requests: int) -> dict[str, float]:
    """The CPU seconds that each server, started on the shared core, takes for the same load."""
    other_core = str(min(os.sched_getaffinity(0)))

    def serve(server: Redis) -> float:
        before = family_cpu(server.pid)
        measure(server.load(requests).under("taskset", "-c", other_core))
        return family_cpu(server.pid) - before

    with ThreadPoolExecutor(len(servers)) as pool:
        return dict(zip(servers, pool.map(serve, servers.values())))
