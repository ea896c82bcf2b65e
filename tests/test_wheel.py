"""A built wheel works away from the clone."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder)
    return folder


def run(installed, cwd, *args):
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(installed)}
    result = subprocess.run([sys.executable, *args], cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def files_in(package):
    paths = (path for path in package.rglob("*") if path.is_file() and not path.name.startswith("."))
    return {path.relative_to(package).as_posix() for path in paths if "__pycache__" not in path.parts}


def test_it_carries_every_file_of_the_package_and_the_manifest(installed):
    assert files_in(installed / "bot") == files_in(ROOT / "bot") | {"app.yml"}


def test_the_demo_runs_from_it(installed, tmp_path):
    assert run(installed, tmp_path, "-c", "import bot; print(bot.__file__)").startswith(str(installed))
    assert "The commit on main" in run(installed, tmp_path, "-m", "bot", "demo")


def test_replay_writes_its_page_from_it(installed, tmp_path):
    (tmp_path / "add.cu").write_text("__global__ void add() {}\n")
    git = ["git", "-c", "user.name=Author", "-c", "user.email=author@example.com"]
    for args in (["init"], ["add", "add.cu"], ["commit", "-m", "Add a kernel"]):
        subprocess.run([*git, *args], cwd=tmp_path, env={"PATH": os.environ["PATH"]}, check=True)
    run(installed, tmp_path, "-m", "bot", "replay", ".", "--html", "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "Add a kernel" in page
    assert "CUDA" in page
