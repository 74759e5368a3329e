"""A cgroup of the benchmark's own, and work for it."""

import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.harness.commands import Command, measure


@dataclass(frozen=True)
class Cgroup:
    directory: Path

    def around(self, command: Command) -> Command:
        return command.under("sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', self.directory)

    @contextmanager
    def running(self, command: Command) -> Iterator[None]:
        """Kills all that is in the cgroup afterwards."""
        child = subprocess.Popen(self.around(command).argv, stdout=subprocess.DEVNULL)
        try:
            yield
        finally:
            (self.directory / "cgroup.kill").write_text("1")
            child.wait()


@contextmanager
def cgroup() -> Iterator[Cgroup]:
    root = measure(Command(["findmnt", "-nfoTARGET", "-tcgroup2"])).out.strip()
    directory = Path(root) / f"profd-bench-{os.getpid()}"
    directory.mkdir()
    try:
        yield Cgroup(directory)
    finally:
        (directory / "cgroup.kill").write_text("1")
        while "populated 1" in (directory / "cgroup.events").read_text():
            time.sleep(0.01)
        directory.rmdir()


@contextmanager
def memory_cgroup(limit: int) -> Iterator[Cgroup]:
    """What runs in it must have ended before the block does."""
    own = re.search(r":memory:/(.*)", Path("/proc/self/cgroup").read_text())
    kind = ["-tcgroup", "-Omemory"] if own else ["-tcgroup2"]
    root = Path(measure(Command(["findmnt", "-nfoTARGET", *kind])).out.strip())
    directory = root / (own[1] if own else "") / f"profd-bench-memory-{os.getpid()}"
    directory.mkdir()
    try:
        (directory / ("memory.limit_in_bytes" if own else "memory.max")).write_text(str(limit))
        yield Cgroup(directory)
    finally:
        while (directory / "cgroup.procs").read_text():
            time.sleep(0.01)
        directory.rmdir()


def c_build(folder: Path, files: int) -> Command:
    """Four processes for each file: sh, gcc, cc1 and as."""
    (folder / "unit.c").write_text("""
#include <stdlib.h>
int Sum(const int* values, int count) { return count ? abs(*values) + Sum(values + 1, count - 1) : 0; }
""")
    return Command(["sh", "-c", f"""cd "$0" && seq {files} |
        xargs -P "$(nproc)" -n 1 sh -c 'gcc -O2 -c unit.c -o "unit$0.o" && true'""", folder])
