"""What --heap sampled costs real programs, each beside a native twin, and how right it is."""

from collections.abc import Callable
from functools import partial
from statistics import median

from bench.harness import PROFCTL, Command, Daemon, print_table, scratch, twins, workloads
from bench.harness.results import ROUNDS, chosen

# The peers of these see only native frames.
EXACT = ("--freq", "0", "--heap", "exact", "--no-python")
SAMPLED = ("--freq", "0", "--heap", "sampled", "--no-python")
REDIS_REQUESTS = 1_000_000

# CPU seconds: the twin's, the profiled program's with profctl's, and the daemon's.
Times = tuple[float, float, float]


def program_times(daemon: Daemon, work: Command) -> Times:
    before = daemon.cpu_seconds()
    twin, profiled = twins.beside_twin(work, lambda command: daemon.run(command, *SAMPLED))
    in_daemon = daemon.cpu_seconds() - before
    return twin.cpu, profiled.cpu - in_daemon, in_daemon


def redis_times(daemon: Daemon) -> Times:
    def profiled(server: Command) -> Command:
        return twins.on_shared_core(server).under(
            PROFCTL, "run", "--socket", daemon.socket, *SAMPLED, "--")

    with (scratch() as one, workloads.redis(one, twins.on_shared_core) as twin,
          scratch() as other, workloads.redis(other, profiled) as server):
        before = daemon.cpu_seconds()
        cpu = twins.serve_together({"twin": twin, "profiled": server}, REDIS_REQUESTS)
        return cpu["twin"], cpu["profiled"], daemon.cpu_seconds() - before


def cost_row(name: str, run: Callable[[], Times]) -> list[object]:
    run()  # The daemon reads each file once, however often it is run.
    rounds = [run() for _ in range(ROUNDS)]
    with_daemon = [(own + daemon) / twin for twin, own, daemon in rounds]
    return [name, median(own / twin for twin, own, _ in rounds), median(with_daemon),
            min(with_daemon), max(with_daemon)]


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


def main() -> None:
    with scratch() as folder, Daemon() as daemon:
        programs = {"sqlite3": workloads.sqlite(folder, 3),
                    "python": workloads.python_json(folder, 3)}
        runs = {name: partial(program_times, daemon, work) for name, work in programs.items()}
        runs = chosen({**runs, "redis": partial(redis_times, daemon)})
        print_table(["CPU time over the twin's", "the program", "with the daemon", "least", "most"],
                    (cost_row(name, run) for name, run in runs.items()))
        print_table(["sampled", "--sample-bytes", "sites above 5%", "worst error (%)",
                     "total / exact"],
                    (sampling_error(name, work, daemon) for name, work in programs.items()
                     if name in runs))
