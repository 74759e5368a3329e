"""Runs the named benchmark topics, or all of them."""

import argparse
import importlib
import os
import platform
import re
from pathlib import Path

from bench.harness.results import wanted_parts


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    return f"{processor}, {len(os.sched_getaffinity(0))} cores, Linux {platform.release()}"


def main() -> None:
    known = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC[:PART,...]", help=", ".join(known))
    topics = [argument.partition(":") for argument in parser.parse_args().topics or known]
    for topic, _, _ in topics:
        if topic not in known:
            parser.error(f"no topic '{topic}': choose from {', '.join(known)}")
    print(f"{machine()}\n")
    for topic, _, parts in topics:
        wanted_parts[:] = parts.split(",") if parts else []
        module = importlib.import_module(f"bench.{topic}")
        print(f"## {topic}\n\n{module.__doc__ or ''}\n", flush=True)
        module.main()


main()
