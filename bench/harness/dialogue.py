"""Programs that run on, and answer each line of input with a number."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from statistics import quantiles

from bench.harness.commands import Command
from bench.harness.daemon import Daemon
from bench.harness.results import ROUNDS


class Dialogue:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin is not None and process.stdout is not None
        self.pid, self._input, self._output = process.pid, process.stdin, process.stdout

    def tell(self) -> None:
        self._input.write(b"\n")
        self._input.flush()

    def listen(self) -> bytes:
        return self._output.readline()

    def ask(self) -> float:
        self.tell()
        return float(self.listen())

    def rate(self, seconds: float = 0.5) -> float:
        """How fast its number grows."""
        before, start = self.ask(), time.perf_counter()
        time.sleep(seconds)
        return (self.ask() - before) / (time.perf_counter() - start)


@contextmanager
def dialogue(command: Command) -> Iterator[Dialogue]:
    with subprocess.Popen(command.argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Dialogue(process)


@contextmanager
def recorded(daemon: Daemon, pid: int, *record: str) -> Iterator[None]:
    recording = daemon.attach(pid, *record)
    try:
        yield
    finally:
        daemon.profctl("detach", recording)


def rate_kept(rate: Callable[[], float], recording: Callable[[], AbstractContextManager[None]],
              rounds: int = 6 * ROUNDS) -> str:
    """The median and quartiles of a rate while recording, over the rates just before and after."""
    ratios = []
    before = rate()
    for _ in range(rounds):
        with recording():
            during = rate()
        after = rate()
        ratios.append(2 * during / (before + after))
        before = after
    low, middle, high = quantiles(ratios)
    return f"{middle:.3f} ({low:.2f} to {high:.2f})"
