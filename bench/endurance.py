"""Harm and pauses over 10,000 injections; then the daemon's memory and descriptors over ten minutes
of short processes, and 1,000 attach and detach rounds."""

import os
import time
from pathlib import Path

from bench.harness import Daemon, injection, measure, print_table, scratch, workloads
from bench.harness.cgroup import c_build, cgroup

# A smaller scale gives a quick look.
SCALE = float(os.environ.get("PROFD_BENCH_SCALE", "1"))
STEPS = 5
COLUMNS = ["daemon (MB)", "worker (MB)", "BPF maps (MB)", "descriptors"]


def holdings(daemon: Daemon) -> list[object]:
    return [*(part / 1e6 for part in daemon.memory().values()), daemon.descriptors()]


def churn(folder: Path) -> None:
    rows = []
    with Daemon() as daemon, cgroup() as group:
        daemon.profctl("attach", "--cgroup", group.directory)
        build = group.around(c_build(folder, 100))
        start = time.monotonic()
        processes = 0
        for step in range(1, STEPS + 1):
            while time.monotonic() - start < 600 * SCALE * step / STEPS:
                measure(build)
                processes += 400
            rows.append([round(time.monotonic() - start), processes, *holdings(daemon)])
    print_table(["churn (s)", "processes", *COLUMNS], rows)


def rounds(folder: Path) -> None:
    rows = []
    per_step = int(1000 * SCALE / STEPS)
    with Daemon() as daemon, workloads.redis(folder) as redis:
        for step in range(1, STEPS + 1):
            for _ in range(per_step):
                daemon.profctl("detach", daemon.attach(redis.pid))
            rows.append([step * per_step, *holdings(daemon)])
    print_table(["attach and detach rounds", *COLUMNS], rows)


def main() -> None:
    with scratch() as folder:
        injection.endure(folder, int(10_000 * SCALE))
        churn(folder)
        rounds(folder)
