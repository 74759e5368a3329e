"""Time to report on 100,000 and a million stacks, beside `go tool pprof -top`."""

import random
from functools import partial
from pathlib import Path

from bench.harness import PROFCTL, Command, interleave, measure, print_table, scratch

FUNCTIONS = 20_000
CALLEES = 8
SIZES = [100_000, 1_000_000]


def write_stacks(path: Path, count: int) -> None:
    """Distinct walks of 10 to 30 frames through a random call graph."""
    rng = random.Random(1)
    names = [f"module{i % 100}::function{i}" for i in range(FUNCTIONS)]
    callees = [[rng.randrange(FUNCTIONS) for _ in range(CALLEES)] for _ in names]
    with path.open("w") as file:
        for number in range(count):
            # The first seven choices spell out the stack's number.
            choices = number + rng.getrandbits(90) * CALLEES**7
            function, frames = 0, ["main"]
            for _ in range(rng.randint(9, 29)):
                choices, choice = divmod(choices, CALLEES)
                function = callees[function][choice]
                frames.append(names[function])
            file.write(f"{';'.join(frames)} {rng.randint(1, 100)}\n")


def main() -> None:
    rows = []
    with scratch() as folder:
        folded, saved = folder / "stacks.folded", folder / "stacks.pb.gz"
        commands = {
            "profctl report, pprof file": Command([PROFCTL, "report", saved]),
            "profctl report, folded file": Command([PROFCTL, "report", folded]),
            "profctl report -o callgrind.out": Command(
                [PROFCTL, "report", saved, "-o", folder / "callgrind.out"]),
            "profctl report --tree": Command([PROFCTL, "report", saved, "--tree"]),
            "go tool pprof -top": Command(["go", "tool", "pprof", "-top", saved]),
        }
        for count in SIZES:
            write_stacks(folded, count)
            measure(Command([PROFCTL, "report", folded, "-o", saved]))
            costs = interleave({name: partial(measure, command)
                                for name, command in commands.items()})
            rows += [[name, f"{count:,}", cost.wall, cost.cpu, cost.peak_rss >> 20]
                     for name, cost in costs.items()]
    print_table(["command", "stacks", "wall (s)", "CPU (s)", "peak RSS (MiB)"], rows)
