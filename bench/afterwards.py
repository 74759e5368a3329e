"""What a recording leaves behind in redis-server: its speed beside an untouched twin."""

from contextlib import ExitStack
from statistics import median

from bench.harness import Daemon, print_table, scratch, twins, workloads
from bench.harness.results import ROUNDS

REQUESTS = 400_000


def speeds(record: tuple[str, ...]) -> list[float]:
    """Requests for each second of CPU time, over the twin's: after detach, and after kill -9."""
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(
                workloads.redis(stack.enter_context(scratch()), twins.on_shared_core))
            for name in ("twin", "detached", "orphaned")}
        with Daemon() as daemon:
            detached = daemon.attach(servers["detached"].pid, *record)
            daemon.attach(servers["orphaned"].pid, *record)
            twins.serve_together(servers, REQUESTS // 10)
            daemon.profctl("detach", detached)
            daemon.process.kill()
        twins.serve_together(servers, REQUESTS)
        cpu = twins.serve_together(servers, 3 * REQUESTS)
    return [cpu["twin"] / cpu["detached"], cpu["twin"] / cpu["orphaned"]]


def main() -> None:
    # New servers each round: where a process's memory happens to lie is worth a few percent.
    sources = {"--inject": ("--inject",), "uprobes": ("--heap", "exact")}
    print_table(["redis-server, speed over its twin's", "after detach", "after kill -9 of profd"],
                ([name, *map(median, zip(*(speeds(record) for _ in range(ROUNDS))))]
                 for name, record in sources.items()))
