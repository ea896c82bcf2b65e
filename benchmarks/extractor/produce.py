"""Make the missing logs of tuning.toml and held_out.toml by running each case's real tools.

The tools' output is real. The frame around it (timestamps, the step's header and its exit line) is written here, in
the form that GitHub Actions gives it.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from pathlib import Path

HERE = Path(__file__).parent
WORKSPACE = "/home/runner/work/widgets/widgets"
PYTHON = "/opt/hostedtoolcache/Python/3/x64"


def cases(split: str) -> dict[str, dict]:
    return tomllib.loads((HERE / f"{split}.toml").read_text())


def run(case: dict) -> tuple[int, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in case.get("files", {}).items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text + "\n")
        environment = {name: os.environ[name] for name in ("HOME", "RUSTUP_HOME") if name in os.environ}
        environment |= {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "LANG": "C.UTF-8"}
        environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        script = f"ulimit -c 0\n{case['run']}\ntrue"
        done = subprocess.run(
            ["bash", "-e", "-c", script], cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
    output = done.stdout
    places = {folder: WORKSPACE, sys.prefix: PYTHON, sysconfig.get_path("stdlib"): f"{PYTHON}/lib/python3"}
    for here, there in (places | {str(Path.home()): "/home/runner"}).items():
        output = output.replace(here.encode(), there.encode())
    return done.returncode, output


def framed(script: str, output: bytes, status: int | None) -> bytes:
    lines = [f"##[group]Run {script.splitlines()[0]}".encode()]
    lines += [f"\x1b[36;1m{line}\x1b[0m".encode() for line in script.splitlines()]
    lines += [b"shell: /usr/bin/bash -e {0}", b"##[endgroup]", *output.rstrip(b"\n").split(b"\n")]
    if status is not None:
        lines.append(b"##[error]Process completed with exit code %d." % status)
    lines += [b"Post job cleanup.", b"Cleaning up orphan processes"]
    return b"".join(b"2026-01-05T10:00:00.0000000Z %s\n" % line for line in lines)


def main() -> None:
    for split in sys.argv[1:] or ("tuning", "held_out"):
        (HERE / split).mkdir(exist_ok=True)
        for name, case in cases(split).items():
            target = HERE / split / f"{name}.txt"
            if target.exists():
                continue
            if "written" in case:
                status = None if "##[error]" in case["written"] else 1
                target.write_bytes(framed(case["run"], case["written"].encode(), status))
            elif not shutil.which(case.get("needs", "bash")):
                print(f"{name}: needs {case['needs']}")
            else:
                status, output = run(case)
                if status == 0:
                    raise SystemExit(f"{name} did not fail:\n{output.decode(errors='replace')}")
                target.write_bytes(framed(case["run"], output, status if status > 0 else 128 - status))


if __name__ == "__main__":
    main()
