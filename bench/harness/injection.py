"""Injections into new processes, each followed or cut short by something else."""

import os
import random
import signal
import subprocess
import time
from collections import defaultdict
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from bench.harness.commands import PROFCTL, compile_program
from bench.harness.daemon import Daemon
from bench.harness.results import print_table

PROGRAMS = [
    ["events"],
    ["handler"],
    ["allocate", "compute", "events"],
    ["descriptors", "compute", "allocate"],
    ["load", "throw", "spawn", "events"],
    ["fork", "handler", "throw", "allocate"],
]
ALLOCATORS = ["", "", "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so"]
# With how often each comes. A new daemon takes as long as ten rounds.
ENDINGS = {"detach": 50, "daemon stopped": 20, "injector killed": 14, "target killed": 14,
           "daemon killed": 2}
CONTROL = "not injected"
STOPPED_SECONDS = 0.03


@dataclass
class Results:
    pauses_ms: list[float] = field(default_factory=list)
    rounds: int = 0
    injected: int = 0
    harmed: int = 0


def await_injector(daemon: Daemon, client: "subprocess.Popen[str]", chance: random.Random) -> int:
    """Returns its PID at some moment of its life, or 0 if that has been missed."""
    while client.poll() is None:
        with suppress(OSError):  # A thread or a child has just ended.
            for task in Path(f"/proc/{daemon.process.pid}/task").iterdir():
                for child in (task / "children").read_text().split():
                    if Path(f"/proc/{child}/cmdline").read_text().startswith("profd-inject"):
                        time.sleep(chance.uniform(0, 0.02))
                        return int(child)
        time.sleep(0.0005)
    return 0


def inject(daemon: Daemon, target: int, ending: str, chance: random.Random) -> bool:
    """Whether the attach succeeded."""
    mode = chance.choice(["exact", "sampled"])
    with subprocess.Popen([PROFCTL, "attach", str(target), "--socket", daemon.socket, "--inject",
                           "--heap", mode], text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as client:
        injector = await_injector(daemon, client, chance) if ending != "detach" else 0
        if ending == "daemon stopped":
            daemon.process.send_signal(signal.SIGSTOP)
            time.sleep(STOPPED_SECONDS)
            daemon.process.send_signal(signal.SIGCONT)
        elif ending == "daemon killed":
            daemon.process.kill()
        elif ending == "target killed":
            os.kill(target, signal.SIGKILL)
        elif injector != 0:
            with suppress(ProcessLookupError):
                os.kill(injector, signal.SIGKILL)
        recording, problem = client.communicate()
    if client.returncode != 0 and ending in ("detach", "daemon stopped"):
        print(f"refused: {problem.strip()}")
    if client.returncode == 0 and ending != "daemon killed":
        time.sleep(0.005)
        daemon.profctl("detach", recording.strip())
    return client.returncode == 0


def run_round(daemon: Daemon, victim: Path, ending: str, chance: random.Random,
              results: Results) -> None:
    jobs = chance.choice(PROGRAMS)
    with subprocess.Popen([victim, *jobs], env={"LD_PRELOAD": chance.choice(ALLOCATORS)}, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT) as target:
        assert target.stdout is not None
        target.stdout.readline()
        if ending == CONTROL:
            time.sleep(0.08)
        else:
            results.injected += inject(daemon, target.pid, ending, chance)
        try:
            output = target.communicate(timeout=30)[0]
        except subprocess.TimeoutExpired:
            target.kill()
            output = "it hangs"
    results.rounds += 1
    if target.returncode == 0:
        results.pauses_ms.append(int(output) / 1000)
    elif ending != "target killed" or target.returncode != -signal.SIGKILL:
        results.harmed += 1
        print(f"harmed: {ending}, {jobs}, status {target.returncode}: {output.strip()}", flush=True)


def row(ending: str, results: Results) -> list[object]:
    pauses = sorted(results.pauses_ms) or [0.0]
    return [ending, results.rounds, results.injected, results.harmed,
            *(pauses[int(share * (len(pauses) - 1))] for share in (0.5, 0.99, 1))]


def endure(folder: Path, rounds: int) -> None:
    chance = random.Random(1)
    results: defaultdict[str, Results] = defaultdict(Results)
    with ExitStack() as running:
        victim = compile_program("victim.cc", folder)
        daemon = running.enter_context(Daemon())
        for number in range(rounds):
            if number % 20 == 0:
                run_round(daemon, victim, CONTROL, chance, results[CONTROL])
            ending = chance.choices(list(ENDINGS), list(ENDINGS.values()))[0]
            run_round(daemon, victim, ending, chance, results[ending])
            if ending == "daemon killed":
                running.close()
                daemon = running.enter_context(Daemon())
    print_table(["", "rounds", "attached", "harmed", "longest step: median (ms)", "99% (ms)",
                 "worst (ms)"], (row(ending, results[ending]) for ending in [CONTROL, *ENDINGS]))
