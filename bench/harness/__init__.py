"""What the benchmark topics share.

    with scratch() as folder, Daemon() as daemon:
        work = workloads.sqlite(folder)
        medians = interleave({"native": lambda: measure(work), "profd": lambda: daemon.run(work)})
        print_costs(medians)
"""

from bench.harness import twins, workloads
from bench.harness.commands import BUILD, PROFCTL, PROFD, ROOT, Command, Cost
from bench.harness.commands import build_target, compile_program, measure, scratch, serving
from bench.harness.daemon import Daemon, resident_bytes
from bench.harness.results import interleave, interleave_values, print_costs, print_table

__all__ = [
    "BUILD", "PROFCTL", "PROFD", "ROOT", "Command", "Cost", "Daemon", "build_target",
    "compile_program", "interleave", "interleave_values", "measure", "print_costs", "print_table",
    "resident_bytes", "scratch", "serving", "twins", "workloads",
]
