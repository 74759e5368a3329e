"""Interleaved runs, their medians, and Markdown tables."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from statistics import median, median_low
from typing import TypeVar

from bench.harness.commands import Cost

ROUNDS = int(os.environ.get("PROFD_BENCH_ROUNDS", "5"))

T = TypeVar("T")

# What follows the colon in TOPIC:PART,PART. If it is empty, every part is wanted.
wanted_parts: list[str] = []


def chosen(parts: Mapping[str, T]) -> dict[str, T]:
    """Those of a topic's parts that the command line asks for."""
    for name in wanted_parts:
        if name not in parts:
            raise SystemExit(f"no part '{name}': choose from {', '.join(parts)}")
    return {name: parts[name] for name in wanted_parts or parts}


def _take_turns(variants: Mapping[str, Callable[[], T]], rounds: int) -> dict[str, list[T]]:
    """One run of each in every round, so that changes in the machine's speed affect all alike."""
    results: dict[str, list[T]] = {name: [] for name in variants}
    for _ in range(rounds):
        for name, run in variants.items():
            results[name].append(run())
    return results


def interleave(variants: Mapping[str, Callable[[], Cost]], rounds: int = ROUNDS) -> dict[str, Cost]:
    """Each variant's median costs, with the output of its last run."""
    return {
        name: Cost(median(run.wall for run in runs), median(run.cpu for run in runs),
                   median_low(run.peak_rss for run in runs), runs[-1].out, runs[-1].err)
        for name, runs in _take_turns(variants, rounds).items()
    }


def interleave_values(variants: Mapping[str, Callable[[], float]],
                      rounds: int = ROUNDS) -> dict[str, float]:
    return {name: median(runs) for name, runs in _take_turns(variants, rounds).items()}


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in chain([header, ["---"] * len(header)], rows):
        cells = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
    print(flush=True)


def print_costs(costs: Mapping[str, Cost], title: str = "") -> None:
    """Times, and their ratios to those of the first variant."""
    base = next(iter(costs.values()))
    print_table([title, "wall (s)", "ratio", "CPU (s)", "ratio"],
                ([name, cost.wall, cost.wall / base.wall, cost.cpu, cost.cpu / base.cpu]
                 for name, cost in costs.items()))
