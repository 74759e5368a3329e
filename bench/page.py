"""The HTML page for 100,000 stacks: making it, opening it in Chromium, and using it."""

import random
import time
from collections.abc import Callable
from pathlib import Path

from bench.harness import PROFCTL, Command, interleave_values, measure, print_table, scratch
from bench.harness.browser import Browser, chromium

STACKS = 100_000
FUNCTIONS = 20_000


def write_stacks(file: Path) -> None:
    """Distinct stacks, 10 to 40 deep, that share little: the hard case for the page's size."""
    rng = random.Random(1)
    stacks: set[str] = set()
    while len(stacks) < STACKS:
        function, frames = 0, ["main"]
        for _ in range(rng.randint(9, 39)):
            function = (function * 31 + 1 + int(rng.expovariate(0.8))) % FUNCTIONS
            frames.append(f"shop::Module{function % 97}::Function{function}(int)")
        stacks.add(";".join(frames))
    file.write_text("".join(f"{stack} {rng.randint(1, 100)}\n" for stack in sorted(stacks)))


def until_painted(tab: Browser, action: Callable[[], None]) -> Callable[[], float]:
    def run() -> float:
        start = time.perf_counter()
        action()
        tab.await_paint()
        return time.perf_counter() - start
    return run


def main() -> None:
    with scratch() as folder, chromium() as tab:
        stacks, page = folder / "big.folded", folder / "big.html"
        write_stacks(stacks)
        report = Command([PROFCTL, "report", stacks, "-o", page])
        seconds = interleave_values({
            "write the page": lambda: measure(report).wall,
            "open (target: 2 s)": until_painted(tab, lambda: tab.open(page)),
            "zoom": until_painted(tab, lambda: tab.click(".frame", "shop")),
            "invert": until_painted(tab, lambda: tab.click("#invert")),
            "search": until_painted(tab, lambda: tab.press("/", "7")),
        })
        print_table([f"{STACKS:,} stacks, a page of {page.stat().st_size / 1e6:.1f} MB", "seconds"],
                    seconds.items())
