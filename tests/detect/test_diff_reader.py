import difflib
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.detect.diff import parse_diff
from bot.detect.hunks import parse_hunks, rebuild_old
from bot.errors import UserError
from bot.model.change import FileChange

quick = settings(derandomize=True, deadline=None, database=None, max_examples=150)

GIT_DIFF = r"""From: contributor
Subject: [PATCH] Move things

---
diff --git a/my kernels/a b.cu b/my kernels/a b.cu
index 1111111..2222222 100644
--- a/my kernels/a b.cu
+++ b/my kernels/a b.cu
@@ -1 +1 @@ void f()
--- old
+++ new
\ No newline at end of file
diff --git "a/caf\303\251.hip" "b/caf\303\251.hip"
deleted file mode 100644
index 3333333..0000000
--- "a/caf\303\251.hip"
+++ /dev/null
@@ -1 +0,0 @@
-gone
diff --git a/cuda/x.cpp b/misc/long name.cpp
similarity index 100%
rename from cuda/x.cpp
rename to misc/long name.cpp
diff --git a/b/kernel.cubin b/b/kernel.cubin
new file mode 100644
index 0000000..4444444
Binary files /dev/null and b/b/kernel.cubin differ
--
2.43.0
"""


@pytest.mark.parametrize("text", [GIT_DIFF, "\ufeff" + GIT_DIFF.replace("\n", "\r\n")], ids=["clean", "bom-crlf"])
def test_a_git_diff(text):
    patch = "@@ -1 +1 @@ void f()\n--- old\n+++ new\n\\ No newline at end of file"
    assert parse_diff(text) == (
        FileChange("my kernels/a b.cu", "modified", patch, blob="2222222"),
        FileChange("café.hip", "removed", "@@ -1 +0,0 @@\n-gone", blob="3333333"),
        FileChange("misc/long name.cpp", "renamed", old_path="cuda/x.cpp"),
        FileChange("b/kernel.cubin", "added", blob="4444444"),
    )


def test_a_plain_diff():
    text = "--- x.cu.orig\t2024-01-01\n+++ x.cu\t2024-01-02\n@@ -1,2 +1,2 @@\n\n-a\n+b\n"
    text += "--- /dev/null\n+++ b/lib/y.c\n@@ -0,0 +1 @@\n+c\n"
    assert [(file.path, file.status) for file in parse_diff(text)] == [("x.cu", "modified"), ("lib/y.c", "added")]


def test_an_empty_diff_has_no_files():
    assert parse_diff("\n") == ()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hello", "not a unified diff"),
        ("@@ -1 +1 @@\n-a\n+b", "no file has been named"),
        ("--- a/x\n+++ b/x\n@@ -one +1 @@", "Line 3 .* not a valid hunk header"),
        ("--- a/x\n+++ b/x\n@@ -1,5 +1,5 @@\n-a\n+b", "line 3 .* its header counts"),
        ("diff --cc x\n", "combined diff"),
    ],
)
def test_a_broken_diff_names_the_cause(text, message):
    with pytest.raises(UserError, match=message):
        parse_diff(text)


def test_hunks_of_another_file_rebuild_nothing():
    assert rebuild_old(["other"], parse_hunks("@@ -1 +1 @@\n-a\n+b")) is None


awkward_lines = st.lists(st.sampled_from(["a", "b", "", "-- a/x", "++ b/x", "@@ -1 +1 @@", "diff --git", "\\", "é\f"]))


@quick
@given(awkward_lines, awkward_lines, st.integers(0, 3))
def test_the_old_side_comes_back_from_any_diff(old, new, context):
    files = parse_diff("\n".join(difflib.unified_diff(old, new, "a/x", "b/x", n=context, lineterm="")) + "\n")
    assert [file.path for file in files] == (["x"] if old != new else [])
    assert rebuild_old(new, parse_hunks(files[0].patch + "\n" if files else "")) == old


@quick
@given(st.lists(st.sampled_from(GIT_DIFF.split("\n")) | st.text(max_size=8), max_size=12))
def test_any_text_gives_named_files_or_a_clear_error(lines):
    with suppress(UserError):
        assert all(file.path for file in parse_diff("\n".join(lines)))
