import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.workflows.files import MemoryFiles
from bot.workflows.planned import UNKNOWN_TEXT, JobBody, PlannedJob, PlannedStep
from bot.workflows.shell.job import ShellReader


def job_of(*steps, **fields):
    steps = tuple(PlannedStep("step", run=step, file="ci.yml") if isinstance(step, str) else step for step in steps)
    return PlannedJob("ci.yml", "a", "a", runner=("ubuntu-latest",), load_body=lambda: JobBody(steps), **fields)


def reader_of(files):
    return ShellReader(MemoryFiles({path: text.encode() for path, text in files.items()}))


def read(*steps, files=None):
    return reader_of(files or {}).commands(job_of(*steps))


def programs(found):
    """A command that only possibly runs starts with ?, and _ is an unknown part."""
    return [
        "?" * (not one.surely) + " ".join(one.words).replace(UNKNOWN_TEXT, "_")
        for one in found.commands
        if one.kind == "program"
    ]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("# pytest\necho 'ctest; make' # make\ncat <<EOF\npytest\nEOF\nls", ["cat", "ls"]),
        ("a \\\n  b 'c d' 2>&1 | tee log", ["a b c d", "tee log"]),
        ('F="-a -b"; F+=" -c"; x $F "${G:-d}" ${F:+e} $NONE', ["x -a -b -c d e"]),
        ('A=(1 "2 3"); A+=(4); x "${A[@]}" ${#A[@]}', ["x 1 2 3 4 3"]),
        ("V=cuda/12.1; x ${V%%/*} ${V#*/} ${V/./_} ${V^^}", ["x cuda 12.1 cuda/12_1 CUDA/12.1"]),
        ("B=hip; if [ $B = cuda ]; then a; elif [[ $B == h* && -z $X ]]; then b; else c; fi", ["b"]),
        ("B=rocm6; if [[ $B =~ ^(cuda|rocm)[0-9]$ ]]; then a; fi", ["a"]),
        ("case hip in cuda) a;; rocm | hip) b;; *) c;; esac", ["b"]),
        ("case $(probe) in cuda) a;; *) b;; esac; c", ["probe", "?a", "?b", "c"]),
        ("if [ -f x ]; then F=1; a; fi; b $F", ["?a", "b _"]),
        ('F=-on; if [ -f x ]; then F="$F -more"; fi; b $F', ["b -on _"]),
        ("make && ctest; [ -f x ] && a; b || c", ["make", "ctest", "?a", "b", "?c"]),
        ("[ -f x ] || exit 1; a; [ -f y ] || exit 0; b", ["a", "?b"]),
        ("a; exit 0; b", ["a"]),
        ("unused() { a; }; f() { local x=$1; b $x; return; c; }; x=0; f 1; d $x", ["b 1", "d 0"]),
        ("f() { x $F; }; F=1; f; F=2; f", ["x 1", "x 2"]),
        ("for b in cuda hip; do x $b; done; for f in $(ls); do y; done", ["x cuda", "x hip", "ls", "?y"]),
        ("x $(echo A_B | tr _ - | tr A-Z a-z) `uname`", ["x a-b Linux"]),
        ("sudo -E timeout 5m env A=1 conda run -n e mpirun -np 2 pytest -x", ["pytest -x"]),
        ("docker run --rm --gpus all -e B=hip -v a:b image bash -ec 'make B=$B'", ["make B=hip"]),
        ("docker exec -i box bash <<'END'\nctest\nEND", ["ctest"]),
        ("$CONDA_RUN --no-capture-output pytest", ["pytest"]),
        ("f() { for arg do x $arg; done; }; f 1 2", ["x 1", "x 2"]),
        ("while true; do a; done; b", ["a", "b"]),
    ],
)
def test_the_commands_of_a_script(script, expected):
    assert programs(read(script)) == expected


SHARED = """
source "$(dirname "${BASH_SOURCE[0]}")/flags.sh"
while [[ $# -gt 0 ]]; do
  case $1 in --test) TEST=1; shift;; *) shift;; esac
done
cmake $FLAGS
if [ -n "$TEST" ]; then ctest; fi
"""
SCRIPTS = {"ci/run.sh": SHARED, "ci/flags.sh": '[ -z "$GPU" ] || FLAGS=-DUSE_$GPU=ON'}


def test_one_script_is_read_for_each_leg_alone():
    reader = reader_of(SCRIPTS)
    for _ in range(2):
        for gpu, flag in (("CUDA", " -DUSE_CUDA=ON"), ("", ""), ("HIP", " -DUSE_HIP=ON")):
            for other in "12":
                step = PlannedStep("s", run="cd ci && ./run.sh -v --test", env={"GPU": gpu, "OTHER": other})
                found = reader.commands(job_of(step))
                assert programs(found) == [f"cmake{flag}", "ctest"]
                assert found.commands[-1].variables["OTHER"] == other
                assert (found.commands[-1].file, found.commands[-1].line) == ("ci/run.sh", 7)
                assert found.files == set(SCRIPTS)


def test_only_exported_variables_reach_a_script_and_github_env_reaches_later_steps():
    found = read("GPU=CUDA; bash ci/run.sh", 'echo "GPU=HIP" >> "$GITHUB_ENV"', "bash ci/run.sh", files=SCRIPTS)
    assert programs(found) == ["cmake", "cmake -DUSE_HIP=ON"]


def test_a_step_that_is_off_or_unknown():
    assert programs(read(PlannedStep("a", False, "a"), PlannedStep("b", None, "b"))) == ["?b"]


def test_a_cautious_reading_does_not_take_a_variable_for_empty():
    job = job_of('if [ -n "$RELEASE" ]; then twine upload; fi')
    assert programs(reader_of({}).commands(job)) == []
    assert programs(reader_of({}).commands(job, cautious=True)) == ["?twine upload"]


def test_make_targets_python_drivers_and_dockerfiles():
    files = {
        "Makefile": "PY ?= python\ncheck: prepare\n\t@$(PY) -m pytest \\\n\t  $(ARGS)\nprepare:\n\tls\nother:\n\tno\n",
        "drive.py": "import subprocess\n# ['make', 'x']\nsubprocess.run(['ctest', '-R', name])\n",
        "Dockerfile": "FROM base\nARG B=cpu\nCOPY . .\nRUN make \\\n B=$B\n",
    }
    assert programs(read("make check ARGS=-x", files=files)) == ["ls", "python -m pytest -x"]
    assert programs(read("python drive.py", files=files)) == ["?ctest -R _"]
    assert programs(read("docker build --build-arg B=hip .", files=files))[-1] == "make B=hip"


@pytest.mark.parametrize(
    ("shell", "script"),
    [
        ("pwsh", '$env:B = "hip"\ncmake `\n -DB=$env:B\nif ($x -eq 1) {\n & .\\out\\t.exe\n}\nWrite-Host "ctest"'),
        ("cmd", "set B=hip\ncmake ^\n -DB=%B%\nif exist x (\n .\\out\\t.exe\n)\nrem ctest"),
    ],
)
def test_windows_shells(shell, script):
    assert programs(read(PlannedStep("s", run=script, shell=shell))) == ["cmake -DB=hip", "?./out/t.exe"]


def test_a_script_that_is_passed_to_another_repositorys_workflow():
    job = job_of(calls="a/b/.github/workflows/job.yml@v1", inputs={"script": "pytest", "runner": "x"})
    assert programs(reader_of({}).commands(job)) == ["pytest"]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("ls\nif a; then b", "lacks a fi"),
        ("echo 'open", "lacks a '"),
        ("( " * 5000, "nests more than"),
        ("a\n" * 150_000, "too large"),
        ("f() { f; }; f", "calls nest"),
        ("f() { f $1a; f $1b; f $1c; }; f", "statements"),
        ("".join(f"V{number}=1\n" for number in range(4000)), "statements"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_script_is_unknown_and_later_steps_are_still_read(script, message):
    found = read("bash bad.sh", "ctest", files={"bad.sh": script})
    assert any(message in problem.message for problem in found.problems)
    assert any(command.kind == "unread" for command in found.commands)
    assert programs(found)[-1] == "ctest"


PIECES = [
    *"\"'`\\(){}[]<>|&;#=\n $",
    *["if ", "then ", "fi", "case ", " in ", "esac", ";;", "for ", "do ", "done", "while ", "[[ ", " ]]", "<<E\n", "E"],
    *[
        "${",
        "$(",
        "a",
        "f",
        "f() ",
        "local ",
        "exit",
        "shift ",
        "bash -c ",
        "docker run ",
        "make ",
        "eval ",
        "-e ",
        "1",
    ],
    *["python ", "source ", "cd ", ":-", "@", "²", UNKNOWN_TEXT],
]


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.sampled_from(["bash", "pwsh", "cmd"]))
def test_any_text_is_read_without_an_error(script, shell):
    assert all(command.words for command in read(PlannedStep("s", run=script, shell=shell)).commands)
