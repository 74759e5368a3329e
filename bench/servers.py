"""Stock servers under full load: the throughput and the worst latency that they keep."""

import os
import re
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench.harness import Command, Daemon, measure, print_table, scratch, workloads
from bench.harness.commands import serving
from bench.harness.results import ROUNDS, chosen

SECONDS = 4
AS_NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
# Once it has been injected, a server keeps the library, so that comes last.
MODES = {"plain attach": (), "--inject --heap sampled": ("--inject", "--heap", "sampled")}


@dataclass(frozen=True)
class Served:
    per_second: float
    worst_ms: float


@dataclass(frozen=True)
class Server:
    pid: int
    load: Callable[[], Served]


def number_after(label: str, text: str) -> float:
    return float(re.findall(rf"{label}\s*([\d.]+)", text)[0])


@contextmanager
def postgres(folder: Path) -> Iterator[Server]:
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    os.chmod(folder, 0o777)
    measure(Command([*AS_NOBODY, programs / "initdb", "--no-sync", "-U", "bench", folder / "data"]))
    start = Command([*AS_NOBODY, programs / "postgres", "-D", folder / "data", "-F", "-h", "",
                     "-k", folder])
    pgbench = Command([programs / "pgbench"],
                      {"PGHOST": str(folder), "PGUSER": "bench", "PGDATABASE": "postgres"})

    def load() -> Served:
        out = measure(Command([*pgbench.argv, "-S", "-c", "4", "-T", str(SECONDS), "-l",
                               "--aggregate-interval=1", f"--log-prefix={folder}/log"],
                              pgbench.env)).out
        worst_us = 0
        for log in folder.glob("log.*"):
            worst_us = max(int(line.split()[5]) for line in log.read_text().splitlines())
            log.unlink()
        return Served(number_after("tps =", out), worst_us / 1000)

    with serving(start, folder / ".s.PGSQL.5432") as server:
        time.sleep(1)  # It listens before it accepts.
        measure(Command([*pgbench.argv, "-i", "-s", "5"], pgbench.env))
        yield Server(server.pid, load)


@contextmanager
def nginx(folder: Path) -> Iterator[Server]:
    """Its package is only unpacked, since installing it would start a server on every address."""
    measure(Command(["env", "-C", folder, "sh", "-c",
                     "apt-get download -qq nginx && dpkg-deb -x nginx_*.deb ."]))
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    temporary = "".join(f"{kind}_temp_path {folder}/tmp;"
                        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(f"""
daemon off; worker_processes 2; pid {folder}/pid; events {{}}
http {{ access_log off; {temporary}
  server {{ listen 127.0.0.1:{port}; listen unix:{folder}/sock; return 200 hello; }} }}""")

    def load() -> Served:
        out = measure(Command(["wrk", "-t1", "-c16", f"-d{SECONDS}", f"http://127.0.0.1:{port}"])).out
        worst, unit = re.findall(r"Latency\s+\S+\s+\S+\s+([\d.]+)(\w+)", out)[0]
        return Served(number_after("Requests/sec:", out),
                      float(worst) * {"us": 0.001, "ms": 1, "s": 1000}[unit])

    start = Command([folder / "usr/sbin/nginx", "-e", "stderr", "-c", folder / "nginx.conf"])
    with serving(start, folder / "sock") as server:
        yield Server(server.pid, load)


@contextmanager
def redis(folder: Path) -> Iterator[Server]:
    with workloads.redis(folder) as server:
        requests = int(SECONDS * server.throughput(1_000_000))

        def load() -> Served:
            fields = measure(server.load(requests)).out.splitlines()[-1].replace('"', "").split(",")
            return Served(float(fields[1]), float(fields[-1]))

        yield Server(server.pid, load)


def served_while_recorded(daemon: Daemon, server: Server, record: tuple[str, ...]) -> Served:
    """The attach comes in the middle of the load, as it would to a live service."""
    with ThreadPoolExecutor(1) as pool:
        served = pool.submit(server.load)
        time.sleep(0.2)
        recording = daemon.attach(server.pid, "--children", *record)
        served.result()
    daemon.profctl("detach", recording)
    return served.result()


def compare(name: str, daemon: Daemon, server: Server) -> Iterator[list[object]]:
    """Each recorded run is compared with the native runs before and after it."""
    served_while_recorded(daemon, server, ())  # The daemon reads each file once.
    for mode, record in MODES.items():
        native = [server.load()]
        recorded = []
        for _ in range(ROUNDS):
            recorded.append(served_while_recorded(daemon, server, record))
            native.append(server.load())
        kept = [2 * run.per_second / (before.per_second + after.per_second)
                for run, before, after in zip(recorded, native, native[1:])]
        yield [name, mode, round(median(run.per_second for run in native)), median(kept), min(kept),
               max(kept), median(run.worst_ms for run in native),
               median(run.worst_ms for run in recorded)]


def main() -> None:
    servers: dict[str, Callable[[Path], AbstractContextManager[Server]]] = {
        "postgres": postgres, "nginx": nginx, "redis": redis}
    rows: list[list[object]] = []
    for name, start in chosen(servers).items():
        with scratch() as folder, Daemon() as daemon, start(folder) as server:
            rows += compare(name, daemon, server)
    print_table(["server", "with --children", "native requests a second", "kept (target 0.95)",
                 "least", "most", "worst latency, native (ms)", "recorded (ms)"], rows)
