"""Check the Python package against NumPy, then time it on one CPU beside its peers."""

import argparse
import os
import sys
import warnings

PARTS = ["programs", "calls", "evaluate", "embeddings"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=PARTS, metavar="NAME", help=f"of {PARTS}, a program, or a kind")
    parser.add_argument("--size", choices=["10ms", "1s"], help="run programs only at the size where NumPy takes this")
    parser.add_argument("--no-ports", action="store_true", help="leave out JAX and Numba, which take long to compile")
    parser.add_argument("--torch", default=sys.executable, metavar="PYTHON", help="an interpreter that has PyTorch")
    options = parser.parse_args()

    # Libraries size their pools from this when they are imported, so the imports come after it.
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    from benches import calls, expressions, whole_programs
    from programs import PROGRAMS

    only = set(options.only)
    if unknown := only - {*PARTS, *(name for program in PROGRAMS for name in (program.name, program.kind))}:
        parser.error(f"nothing is called {', '.join(unknown)}")
    warnings.filterwarnings("ignore", ".*NumPy")
    if chosen := [program for program in PROGRAMS if only & {"programs", program.name, program.kind}]:
        whole_programs.report(chosen, options.size, has_ports=not options.no_ports)
    if "calls" in only:
        calls.report()
    if "evaluate" in only:
        expressions.report()
    if "embeddings" in only:
        from benches import sentences

        sentences.report(options.torch)


main()
