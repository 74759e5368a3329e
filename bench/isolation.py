"""What one recording's trouble costs another recording and a request, and a stopped daemon's cost."""

import ctypes
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from bench.harness import PROFCTL, Command, Daemon, compile_program, print_table, scratch
from bench.harness.large_program import large_program
from bench.harness.results import chosen

SECONDS = 5
PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207

Trouble = Callable[[Daemon], object]


@contextmanager
def started(daemon: Daemon, work: Command) -> Iterator["subprocess.Popen[bytes]"]:
    """`profctl run` in the background, from the work's first line of output on."""
    with subprocess.Popen(work.under(PROFCTL, "run", "--").argv,
                          env={**os.environ, "PROFD_SOCKET": str(daemon.socket)},
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as run:
        assert run.stdout is not None
        run.stdout.readline()
        yield run


@contextmanager
def held(pids: list[int]) -> Iterator[None]:
    """Stops them as a debugger does, which their parent is not told of."""
    ptrace = ctypes.CDLL(None).ptrace
    for pid in pids:
        if ptrace(PTRACE_SEIZE, pid, None, None) or ptrace(PTRACE_INTERRUPT, pid, None, None):
            raise RuntimeError(f"cannot stop process {pid}")
        os.waitpid(pid, 0)
    try:
        yield
    finally:
        for pid in pids:
            ptrace(PTRACE_DETACH, pid, None, None)


def no_trouble(_folder: Path) -> Trouble:
    return lambda _daemon: time.sleep(SECONDS)


def ignore_fn_on_large_program(folder: Path) -> Trouble:
    program = large_program(folder, 1_000_000)
    return lambda daemon: daemon.run(Command([program]), "--ignore-fn", "*Request7*")


def stalled_worker(_folder: Path) -> Trouble:
    def stall(daemon: Daemon) -> None:
        with ThreadPoolExecutor() as pool, held(daemon.workers()):
            pool.submit(daemon.run, Command(["sh", "-c", "sqlite3 :memory: 'select 1'"]))
            time.sleep(SECONDS)
    return stall


def beside(trouble: Trouble, bystander: Path) -> list[str]:
    with Daemon() as daemon, started(daemon, Command([bystander])) as run:
        slowest = {"status": 0.0, "list": 0.0}
        with ThreadPoolExecutor() as pool:
            troubled = pool.submit(trouble, daemon)
            while not troubled.done():
                for request, seconds in slowest.items():
                    slowest[request] = max(seconds, daemon.profctl(request).wall)
                time.sleep(0.1)
            troubled.result()
        longest_round = float(run.communicate()[0])
    return [f"{1000 * seconds:.0f} ms" for seconds in (longest_round, *slowest.values())]


def wait_for_stopped_daemon(processes: int) -> float:
    script = f"echo; read go; for i in $(seq {processes}); do ls >/dev/null; done; echo"
    with Daemon() as daemon, started(daemon, Command(["sh", "-c", script])) as run:
        assert run.stdin is not None and run.stdout is not None
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            start = time.perf_counter()
            run.stdin.close()
            run.stdout.readline()
            return time.perf_counter() - start
        finally:
            daemon.process.send_signal(signal.SIGCONT)


def main() -> None:
    troubles = chosen({"none": no_trouble, "ignore-fn": ignore_fn_on_large_program,
                       "stalled-worker": stalled_worker})
    with scratch() as folder:
        bystander = compile_program("bystander.c", folder)
        print_table(["trouble in another recording", "longest round", "slowest `status`",
                     "slowest `list`"],
                    ([name, *beside(prepare(folder), bystander)]
                     for name, prepare in troubles.items()))
    print_table(["processes started while the daemon is stopped", "time (s)"],
                ([count, wait_for_stopped_daemon(count)] for count in (1, 4)))
