"""The client's time and memory on large files, beside `go tool pprof`, and on clang's heap."""

import random
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.harness import PROFCTL, Command, Daemon, interleave, measure, print_table, scratch
from bench.harness import workloads
from bench.harness.results import chosen

FUNCTIONS = 20_000
CALLEES = 8
SIZES = [100_000, 1_000_000]
COLUMNS = ["wall (s)", "CPU (s)", "peak RSS (MB)"]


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


def report_on_files(folder: Path, peer: bool) -> None:
    folded, saved = folder / "stacks.folded", folder / "stacks.pb.gz"
    report: list[str | Path] = [PROFCTL, "report", saved]
    commands = {"profctl report, pprof file": Command(report)}
    if peer:
        commands["go tool pprof -top"] = Command(["go", "tool", "pprof", "-top", saved])
    else:
        commands["profctl report, folded file"] = Command([PROFCTL, "report", folded])
        commands["profctl report --tree"] = Command([*report, "--tree"])
        for name in ("callgrind.out", "out.folded", "out.pb.gz"):
            commands[f"profctl report -o {name}"] = Command([*report, "-o", folder / name])
    rows = []
    for count in SIZES:
        write_stacks(folded, count)
        measure(Command([PROFCTL, "report", folded, "-o", saved]))
        costs = interleave({name: partial(measure, command) for name, command in commands.items()})
        rows += [[name, f"{count:,}", cost.wall, cost.cpu, cost.peak_rss // 10**6]
                 for name, cost in costs.items()]
    print_table(["command (targets: 2 s, 400 MB)", "stacks", *COLUMNS], rows)


def report_on_clang(folder: Path) -> None:
    """The daemon has named the frames already, so this is the client's part of the wait."""
    with Daemon() as daemon:
        daemon.run(workloads.clang(folder), "--heap", "exact")
        saved = folder / "clang.pb.gz"
        costs = interleave({
            "profctl report (target: a part of 0.3 s)": partial(daemon.profctl, "report"),
            "profctl report -o clang.pb.gz": partial(daemon.profctl, "report", "-o", saved),
            "profctl report clang.pb.gz": partial(daemon.profctl, "report", saved),
        })
    print_table(["clang's exact heap", *COLUMNS],
                ([name, cost.wall, cost.cpu, cost.peak_rss // 10**6]
                 for name, cost in costs.items()))


def main() -> None:
    parts: dict[str, Callable[[Path], None]] = {
        "files": partial(report_on_files, peer=False),
        "clang": report_on_clang,
        "pprof": partial(report_on_files, peer=True),
    }
    for part in chosen(parts).values():
        with scratch() as folder:
            part(folder)
