"""CPU time and memory of the log extractor on logs of 500 MB, which are never held whole.

python benchmarks/extractor/huge.py
"""

import resource
import time
from itertools import chain, repeat

from produce import HERE

from bot.features.ci.rules.logs import read_log
from bot.features.ci.rules.patterns import load_patterns

SIZE = 500_000_000
STAMP = b"2026-01-05T10:00:00.0000000Z "
FILLERS = {
    "passing tests": STAMP + b"test/test_ops.py::TestCommonCUDA::test_out_cosh_float32 PASSED [0.0021s] [ 12%]\n",
    "colour and invalid UTF-8": STAMP + b"\x1b[32m[ 41%] Building CXX object \xff\xfe src/ops.cpp.o\x1b[0m\r\n",
    "no line break": b"x" * 100,
    "an error on every line": STAMP + b"src/ops.cpp:12:3: error: expected ';' before 'return'\n",
}


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def main() -> None:
    ending = b"\n" + (HERE / "tuning" / "pytest-assert.txt").read_bytes()
    read_log([ending], load_patterns())
    before = peak_megabytes()
    for name, line in FILLERS.items():
        chunk = line * (65536 // len(line))
        started = time.process_time()
        found = read_log(chain(repeat(chunk, SIZE // len(chunk)), [ending]), load_patterns())
        seconds, grown = time.process_time() - started, peak_megabytes() - before
        print(f"{name:26}{seconds:5.1f} s  peak +{grown:.0f} MB  partial={found.partial}  {found.headline[:40]}")


if __name__ == "__main__":
    main()
