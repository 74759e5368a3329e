"""What uprobes cost beside empty ones."""

from collections.abc import Callable

from bench.harness import (Command, Daemon, compile_program, interleave_values, measure,
                           print_table, scratch)

PROBE_ROUNDS = 21


def main() -> None:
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
