"""Building, starting and timing programs."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PROFD_BUILD_DIR", ROOT / "build")).resolve()
PROFD = BUILD / "bin/profd"
PROFCTL = BUILD / "bin/profctl"

Word = str | Path


@dataclass(frozen=True)
class Command:
    argv: Sequence[Word]
    env: Mapping[str, str] = field(default_factory=dict)

    def under(self, *tool: Word) -> "Command":
        """This command as another's arguments: work.under("heaptrack", "-o", file)."""
        return replace(self, argv=[*tool, *self.argv])


@dataclass(frozen=True)
class Cost:
    wall: float  # Seconds, as is the next.
    cpu: float
    peak_rss: int = 0  # Bytes, of the largest process.
    out: str = ""
    err: str = ""


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="profd-bench-", dir="/tmp") as folder:
        yield Path(folder)


def measure(command: Command) -> Cost:
    """Runs a command that must succeed. The children that it waits for count too."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        start = time.perf_counter()
        child = subprocess.Popen(command.argv, env={**os.environ, **command.env},
                                 stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        cost = Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024,
                    out.read().decode(errors="replace"), err.read().decode(errors="replace"))
    if child.returncode != 0:
        raise RuntimeError(f"status {child.returncode} from {command.argv}:\n{cost.err}")
    return cost


def compile_program(name: str, folder: Path, *flags: Word) -> Path:
    """Builds bench/programs/NAME, a C or C++ file, as a distribution would."""
    source = ROOT / "bench/programs" / name
    compiler = ["g++", "-std=c++20"] if source.suffix == ".cc" else ["gcc"]
    program = folder / source.stem
    measure(Command([*compiler, "-O2", "-g", "-pthread", "-I", ROOT, "-o", program, source, *flags]))
    return program


def build_target(name: str) -> None:
    measure(Command(["cmake", "--build", BUILD, "--target", name]))


def _accepts(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(str(path)) == 0


@contextmanager
def serving(command: Command, listens_at: Path) -> Iterator["subprocess.Popen[bytes]"]:
    """A server, from when its Unix socket accepts. Its output goes to a file beside that."""
    log = listens_at.with_suffix(".log")
    with log.open("wb") as output:
        server = subprocess.Popen(command.argv, env={**os.environ, **command.env},
                                  stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 60
        while not _accepts(listens_at):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command.argv} did not start:\n{log.read_text()}")
            time.sleep(0.01)
        yield server
    finally:
        server.terminate()
        server.wait()
