"""Work for Debian's own binaries. Each takes about a second, or `scale` times that."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.harness.commands import Command, measure, serving


def sqlite(folder: Path, scale: float = 1) -> Command:
    script = folder / f"work-{scale}.sql"
    script.write_text(f"""
CREATE TABLE t(id INTEGER PRIMARY KEY, bucket INTEGER, name TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {int(300_000 * scale)})
INSERT INTO t SELECT i, i * 7919 % 1000, printf('name-%08x', i * 2654435761 % 4294967296) FROM n;
CREATE INDEX by_name ON t(name);
SELECT count(*) FROM (SELECT bucket, group_concat(upper(name)) FROM t GROUP BY bucket);
SELECT count(*) FROM t a JOIN t b ON a.name = b.name WHERE a.name LIKE '%a%';
""")
    return Command(["/usr/bin/sqlite3", ":memory:", f".read {script}"])


def python_json(folder: Path, scale: float = 1) -> Command:
    script = folder / "json_work.py"
    script.write_text("""
import json, sys
records = [{"id": i, "name": f"user{i}", "tags": ["a", "b", str(i)], "score": i / 7}
           for i in range(2000)]
for _ in range(int(sys.argv[1])):
    records = json.loads(json.dumps(records))
""")
    return Command(["/usr/bin/python3", script, str(max(1, int(120 * scale)))],
                   {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"})


def clang(folder: Path) -> Command:
    """Takes a few seconds."""
    source = folder / "work.cc"
    source.write_text("""
#include <map>
#include <regex>
int Count(const std::map<std::string, std::string>& texts) {
  int count = 0;
  for (const auto& text : texts) count += std::regex_match(text.second, std::regex(text.first));
  return count;
}
""")
    return Command(["/usr/bin/clang++", "-O2", "-c", source, "-o", folder / "work.o"])


@dataclass(frozen=True)
class Redis:
    pid: int
    socket: Path

    def load(self, requests: int = 300_000, pipeline: int = 16) -> Command:
        """Prints CSV, with the throughput and the latencies."""
        return Command(["redis-benchmark", "-s", self.socket, "-n", str(requests),
                        "-P", str(pipeline), "-r", "100000", "-t", "set", "--csv"])

    def throughput(self, requests: int = 300_000, pipeline: int = 16) -> float:
        """Requests a second."""
        result = measure(self.load(requests, pipeline)).out.splitlines()[-1]
        return float(result.split(",")[1].strip('"'))


def redis_server(folder: Path) -> Command:
    """Listens on redis.sock in the folder, and nowhere else."""
    return Command(["/usr/bin/redis-server", "--port", "0", "--unixsocket", folder / "redis.sock",
                    "--save", "", "--dir", folder])


@contextmanager
def redis(folder: Path, wrap: Callable[[Command], Command] | None = None) -> Iterator[Redis]:
    """`wrap` puts it under another command, whose PID is then the one given."""
    socket = folder / "redis.sock"
    command = redis_server(folder)
    with serving(wrap(command) if wrap else command, socket) as server:
        try:
            yield Redis(server.pid, socket)
        finally:
            # heaptrack is a script, which would leave the server running.
            measure(Command(["redis-cli", "-s", socket, "shutdown", "nosave"]))
            server.wait()
