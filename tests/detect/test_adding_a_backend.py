"""A copy of the package gains a backend by an edit to backends.toml alone."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bot

ENTRY = """
[backends.quill]
name = "Quill"
color = "123456"
aliases = "quill featherchip"
words = "quill"
suffixes = ".qk"
"""
DIFF = "--- a/src/add.qk\n+++ b/src/add.qk\n@@ -1 +1 @@\n-add(a);\n+add(a, b);\n"


@pytest.fixture
def explain(tmp_path):
    shutil.copytree(Path(bot.__file__).parent, tmp_path / "bot")
    with (tmp_path / "bot/detect/backends.toml").open("a") as file:
        file.write(ENTRY)

    def run(config):
        (tmp_path / "config.yml").write_text(config)
        command = [sys.executable, "-m", "bot", "explain", "--diff", "-", "--config", "config.yml", "--json"]
        environment = {"PATH": os.environ["PATH"]}
        return subprocess.run(command, cwd=tmp_path, env=environment, input=DIFF, capture_output=True, text=True)

    return run


def test_the_backend_is_detected_and_a_config_can_name_it(explain):
    result = explain("backends:\n  quill: {label: feathers}\nbuiltin_items: [quill-tests]\n")
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    assert (report["direct"], report["labels"]) == (["quill"], ["feathers"])
    assert [item["id"] for item in report["items"]] == ["quill-tests"]


def test_a_config_that_uses_its_alias_is_pointed_to_its_id(explain):
    assert 'did you mean "quill"?' in explain("backends:\n  featherchip: {label: feathers}\n").stderr
