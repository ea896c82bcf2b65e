"""How fast is `replay`, and does its cost grow in step with the diff?

    python benchmarks/replay_speed.py [CLONE...] [--last 500]

Each clone is replayed by the real command, start-up included. Then made-up commits of several awkward shapes are read
from git and analysed at two sizes, one ten times the other.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bot.detect.analyse import analyse
from bot.detect.catalogue import load_catalogue
from bot.detect.profile import learn_profile
from bot.git.changes import read_change
from bot.git.history import read_commit
from bot.git.source import GitSource

MIN_COMMITS_A_SECOND = 20
# Of 10, for a cost that is exactly linear.
MAX_GROWTH = 15
ROUNDS = 3


def functions(count, value, suffix=""):
    return "".join(f"int f{n}{suffix}(int x) {{\n  return x * y + {value};\n}}\n" for n in range(count))


def guarded(count, value):
    return "".join(f"#ifdef USE_ROCM\nint a{n} = {value};\n#else\nint b{n};\n#endif\n" for n in range(count))


# A shape gives the files for a size and a version, 1 or 2.
SHAPES = {
    "many files": lambda size, v: {f"src/k{n}.cu": functions(10, v) for n in range(size * 50)},
    "many hunks": lambda size, v: {"src/pool.cpp": guarded(size * 1000, v)},
    "many twin functions": lambda size, v: {
        "cpu/sum.cpp": functions(size * 400, v, "_cpu"),
        "cuda/sum.cu": functions(size * 400, 1, "_cuda"),
    },
    "a long build file": lambda size, v: {
        "CMakeLists.txt": "".join(f"if(USE_CUDA)\nendif()\nset(A{n} a{v}.cpp)\n" for n in range(size * 1000))
    },
    "unclosed guards": lambda size, v: {"src/open.h": f"#if A\nint a = {v};\n" * size * 2000},
    "one long line": lambda size, v: {"src/line.cu": f"f({v}, (" * size * 15_000 + "\n"},
}


def cpu_seconds():
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def replay(clone, last):
    command = [sys.executable, "-m", "bot", "replay", clone, "--last", str(last), "--json"]
    wall, cpu = time.perf_counter(), cpu_seconds()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    wall, cpu = time.perf_counter() - wall, cpu_seconds() - cpu
    if done.returncode:
        print(f"{clone}: failed\n{done.stderr}")
        return False
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    print(
        f"{clone}: {len(rows)} commits, {len(rows) / wall:.0f} a second, {1000 * cpu / len(rows):.0f} ms of CPU each, "
        f"{sum(not row['complete'] for row in rows)} incomplete"
    )
    return len(rows) / wall >= MIN_COMMITS_A_SECOND


def make_repository(folder, shape, size):
    def git(*args):
        identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
        environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        subprocess.run(["git", *identity, *args], cwd=folder, env=environment, check=True, capture_output=True)

    git("init")
    for version in (1, 2):
        for name, text in {"tools/hipify.py": "pass\n", "src/base.cu": "int a;\n", **shape(size, version)}.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        git("add", "--all")
        git("commit", "--message", "Change")


async def analysis_seconds(folder):
    """CPU time to parse and analyse the last commit; git's own share is left out."""
    catalogue, costs = load_catalogue(), []
    async with await GitSource.open(folder) as source:
        head = await read_commit(source, "HEAD")
        profile = await learn_profile(source, await source.tree(head.parent), catalogue)
        for _ in range(ROUNDS):
            start = time.process_time()
            await analyse(await read_change(source, head.parent, head.id), catalogue, source, profile)
            costs.append(time.process_time() - start)
    return min(costs)


def grows_linearly(name, shape):
    costs = []
    for size in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            make_repository(Path(folder), shape, size)
            costs.append(asyncio.run(analysis_seconds(Path(folder))))
    small, large = costs
    print(f"{name}: {1000 * small:.0f} ms, then {1000 * large:.0f} ms for ten times the diff ({large / small:.1f}x)")
    return large / small <= MAX_GROWTH


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clones", nargs="*", metavar="CLONE")
    parser.add_argument("--last", type=int, default=500)
    options = parser.parse_args()
    met = [replay(clone, options.last) for clone in options.clones]
    met += [grows_linearly(name, shape) for name, shape in SHAPES.items()]
    print(
        f"targets ({MIN_COMMITS_A_SECOND} commits a second, at most {MAX_GROWTH}x): {'met' if all(met) else 'MISSED'}"
    )
    return int(not all(met))


if __name__ == "__main__":
    raise SystemExit(main())
