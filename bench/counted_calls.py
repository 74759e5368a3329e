"""Whether --count-calls is exact on a recursive function, and what a call costs."""

from bench.harness import Command, Daemon, compile_program, print_table, scratch

FIB_CALLS = 4_378_200


def main() -> None:
    with scratch() as folder, Daemon() as daemon:
        work = Command([compile_program("fib.c", folder, "-O0")])
        cost = daemon.run(work, "--freq", "0", "--heap", "off", "--count-calls", "fib")
        report = daemon.report("calls")
    print_table(["calls of fib", "counted", "accuracy", "CPU µs per call"],
                [[f"{FIB_CALLS:,}", f"{report['total']:,}", report["accuracy"],
                  cost.cpu * 1e6 / FIB_CALLS]])
