"""Send 10,000 damaged pictures and messages to a private server, whose kernels check their bounds.

python -m benchmarks.fuzz [--cases N] [--first N] [--seed N] [--pipeline FILE]
"""

import argparse
import os
import tempfile
from pathlib import Path

from tests.bounds import CHECKED
from tests.fuzzing.fuzzer import KINDS, PIPELINE, fuzzing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--first", type=int, default=0, help="The number of the first case, to repeat one.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--pipeline", type=Path, help="What the server runs, in place of the default.")
    options = parser.parse_args()
    os.environ.update(CHECKED)
    pipeline, faults = options.pipeline.read_text() if options.pipeline else PIPELINE, 0
    with tempfile.TemporaryDirectory() as folder, fuzzing(Path(folder), pipeline) as fuzzer:
        for method, reason in fuzzer.seeds.refusals.items():
            print(f"{method} has no request that works: {reason}")
        for fault in fuzzer.faults(range(options.first, options.first + options.cases), options.seed):
            faults += 1
            print(*fault, sep=" | ", flush=True)
        print("| Damage | Accepted | Refused |\n|---|---|---|")
        for kind in KINDS:
            print(f"| {kind} | {fuzzer.outcomes[kind, 'accepted']} | {fuzzer.outcomes[kind, 'refused']} |")
        offered = len(fuzzer.seeds.methods) + len(fuzzer.operations)
        print(f"\n{faults} faults. {len(fuzzer.called)} of {offered} methods and operations were called.")
        print(f"Afterwards the server finds {fuzzer.found()}.")
    raise SystemExit(faults > 0)


if __name__ == "__main__":
    main()
