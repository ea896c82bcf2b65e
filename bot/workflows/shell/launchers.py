"""Commands that start another command, such as `sudo`, `conda run` and `docker run`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.workflows.shell.command import program_name
from bot.workflows.shell.syntax import ASSIGNMENT

_CONTAINER_SWITCHES = (
    "--rm --init --privileged --tty --interactive --detach --read-only --nv --rocm --cleanenv --no-deps"
    " --sig-proxy --no-healthcheck --build --quiet --remove-orphans --service-ports --contain --containall"
)
# The launcher -> its options that take a value.
_LAUNCHERS = {
    "sudo": "-u -g",
    "env": "-u -C",
    "timeout": "-s -k --signal",
    "nice": "-n",
    "xargs": "-n -P -I -L",
    "stdbuf": "-o -e",
    "xvfb-run": "-s -n",
    "taskset": "-c",
    "numactl": "-N -m -C",
    "retry": "",
    "arch": "-arch",
    "xcrun": "-sdk --sdk",
    "compute-sanitizer": "--tool --error-exitcode",
    "coverage run": "--rcfile --source",
    "uv run": "--with --extra --group --python -p --project --directory --package --index --only-group --no-group"
    " --env-file --with-requirements --with-editable --index-url --extra-index-url",
    "uvx": "--with --from --python",
    "pixi run": "-e --environment --manifest-path",
    "srun": "-p -n -N -t -A -c -G -J -C --partition --gres --gpus --time --account --ntasks --nodes",
    **dict.fromkeys(("mpirun", "mpiexec"), "-n -np -x -H --host --hostfile --bind-to --map-by"),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run"), "-n --name -p --prefix --cwd"),
    **dict.fromkeys(("time", "exec", "nohup", "command", "ccache", "sccache", "valgrind", "call", "catchsegv"), ""),
    **dict.fromkeys(("poetry run", "pdm run", "pipenv run", "pipx run", "emcmake", "emmake", "npx", "unbuffer"), ""),
}
_CONTAINERS = ("docker", "podman", "nvidia-docker", "docker-compose", "apptainer", "singularity")
_PROGRAMS = frozenset({"cmd", *_CONTAINERS, *(name.partition(" ")[0] for name in _LAUNCHERS)})
_AMOUNT = re.compile(r"[\d.\uffff]+[smh]?")


@dataclass(frozen=True, slots=True)
class Launch:
    # The launcher's own words, and those of the command that it starts.
    own: tuple[str, ...]
    inner: tuple[str, ...]
    variables: dict[str, str] = field(default_factory=dict)


def read_launch(words: Sequence[str]) -> Launch | None:
    program = program_name(words[0])
    if program == "python" and len(words) > 3 and words[1] == "-m" and f"{words[2]} {words[3]}" in _LAUNCHERS:
        return read_launch(words[2:])
    if program not in _PROGRAMS:
        return None
    if program in _CONTAINERS:
        return _container(words)
    if program == "cmd" and len(words) > 2:
        return Launch(tuple(words[:2]), ("sh", "-c", " ".join(words[2:]).replace("\\", "/")))
    name = program if program in _LAUNCHERS else " ".join([program, *words[1:2]])
    if name not in _LAUNCHERS or (program in ("command", "ccache", "sccache") and "".join(words[1:2])[:1] == "-"):
        return None
    valued = _LAUNCHERS[name].split()
    variables = {}
    at = name.count(" ") + 1
    while at < len(words):
        word = words[at]
        if found := ASSIGNMENT.match(word):
            variables[found[1]] = word[found.end() :]
        elif name in ("pixi run", "pdm run") and word.startswith("test"):
            # This is one of the project's tasks, and no program.
            return None
        elif (name == "coverage run" and word[:1] != "-") or (word == "-m" and name in ("coverage run", "uv run")):
            return Launch(tuple(words[:at]), ("python", *words[at:]))
        elif word[:1] != "-" and not (_AMOUNT.fullmatch(word) and at + 1 < len(words)):
            break
        at += 2 if word in valued else 1
    return Launch(tuple(words[:at]), tuple(words[at:]), variables) if at < len(words) else None


def _container(words: Sequence[str]) -> Launch | None:
    verb = next((at for at, word in enumerate(words[:8]) if word in ("run", "exec", "create")), None)
    if verb is None or words[verb - 1] in ("volume", "network", "buildx", "manifest", "context"):
        return None
    variables = {}
    entry: tuple[str, ...] = ()
    at = verb + 1
    while at < len(words) - 1 and (words[at][:1] == "-" or _stands_for_options(words[at : at + 2])):
        option, equals, value = words[at].partition("=")
        is_switch = option in _CONTAINER_SWITCHES.split() or not option.strip("-itdTP\uffff")
        if not equals and not is_switch:
            at += 1
            value = words[at]
        if option in ("-e", "--env") and (found := ASSIGNMENT.match(value)):
            variables[found[1]] = value[found.end() :]
        entry = (value,) if option == "--entrypoint" and value else entry
        at += 1
    # Without a command, the image's own runs, and that is unknown.
    return Launch(tuple(words[: at + 1]), (*entry, *words[at + 1 :]) or ("\uffff",), variables)


def _stands_for_options(words: Sequence[str]) -> bool:
    """An unknown word is the image, unless more options or an image come after it."""
    return words[0] == "\uffff" and (words[1][:1] in ("-", "\uffff") or ":" in words[1].partition(" ")[0])
