import subprocess
import sys


def test_the_demo_runs_from_any_folder_and_leaves_nothing(tmp_path):
    result = subprocess.run([sys.executable, "-m", "bot", "demo"], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    for words in ("backend: rocm", "ROCm (gfx900)", "action_required", "in_progress", "success", "Verified:"):
        assert words in result.stdout
    assert list(tmp_path.iterdir()) == []
