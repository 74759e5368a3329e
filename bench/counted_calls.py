"""Whether --count-calls is exact on recursive functions, and what a call costs."""

from bench.harness import ROOT, Command, Daemon, compile_program, print_table, scratch

FIB_CALLS = 4_378_200
RECURSION = str(ROOT / "tests/e2e/stacks/programs/recursion.c")


def count(daemon: Daemon, name: str, work: Command, callee: str, calls: int) -> list[str | float]:
    cost = daemon.run(work, "--freq", "0", "--heap", "off", "--count-calls", callee)
    report = daemon.report("calls")
    counted = sum(row["self"] for row in report["rows"] if row["name"] == callee)
    return [name, f"{calls:,}", f"{counted:,}", report["accuracy"], cost.cpu * 1e6 / calls]


def main() -> None:
    with scratch() as folder, Daemon() as daemon:
        fib = Command([compile_program("fib.c", folder, "-O0")])
        recursion = Command([compile_program(RECURSION, folder, "-O0"), "29", "7"])
        rows = [count(daemon, "fib, repeated", fib, "fib", FIB_CALLS),
                count(daemon, "fib(29)", recursion, "Fib", 1_664_079),
                count(daemon, "Ackermann(3, 7)", recursion, "Ackermann", 693_964)]
    print_table(["work", "calls", "counted in the callee", "accuracy", "CPU µs per call"], rows)
