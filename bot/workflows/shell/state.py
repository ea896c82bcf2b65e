"""A shell's variables at one point of a script."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from bot.workflows.planned import UNKNOWN_TEXT
from bot.workflows.shell.syntax import Statement

ShellValue = str | tuple[str, ...]

# The runner, an image or an action may have set these. Any other variable that the job does not set is empty.
_SET_ELSEWHERE = re.compile(
    r"(?:GITHUB|RUNNER|CONDA|BASH|SLURM|OPT)\w*|\w*(?:HOME|PATH|ROOT|DIR|PREFIX|TOKEN|WORKSPACE)|\w*_(?:VERSION|KEY)"
    r"|USER|E?UID|OSTYPE|HOSTNAME|SHELL|RANDOM|SECONDS|PIPESTATUS|VIRTUAL_ENV|OLDPWD|REPLY|[?!$-]"
    r"|GPUS|\w*(?:GPU|DEVICE)_(?:IDS?|INDEX)|\w+_VISIBLE_DEVICES|"
)


@dataclass(slots=True)
class ShellState:
    # What a command inherits. It is replaced and never changed, because commands share it.
    exported: Mapping[str, str]
    private: dict[str, ShellValue] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()
    # Relative to the repository's root.
    folder: str = ""
    earlier_folders: tuple[str, ...] = ()
    # Name -> the body and the file that holds it, with the line before that file's first. It is never changed.
    functions: Mapping[str, tuple[Statement, str, int]] = field(default_factory=dict)
    # The files that this shell has sourced, each with its arguments. Libraries that source each other are read once.
    sourced: frozenset[tuple[str, ...]] = frozenset()
    # Whether a variable that nothing was seen to set is unknown, and not empty.
    cautious: bool = False
    # For each call that is being read, the variables that it has read or set.
    used: list[set[str]] = field(default_factory=lambda: [set()])

    def copy(self) -> "ShellState":
        return ShellState(
            self.exported,
            dict(self.private),
            self.arguments,
            self.folder,
            self.earlier_folders,
            self.functions,
            self.sourced,
            self.cautious,
            self.used,
        )

    def child(self, arguments: Sequence[str] = ()) -> "ShellState":
        """The state of a shell that this one starts."""
        return ShellState(self.exported, {}, tuple(arguments), self.folder, cautious=self.cautious, used=self.used)

    def get(self, name: str) -> ShellValue | None:
        """None when it is not set."""
        self.used[-1].add(name)
        if name in self.private:
            return self.private[name]
        if name in self.exported:
            return self.exported[name]
        if name in ("@", "*"):
            return self.arguments
        if name == "#":
            return UNKNOWN_TEXT if UNKNOWN_TEXT in self.arguments else str(len(self.arguments))
        if name.isdecimal() and len(name) < 4:
            return next(iter(self.arguments[int(name) - 1 :]), None)
        if name == "PWD":
            return f"{UNKNOWN_TEXT}/{self.folder}".rstrip("/")
        return UNKNOWN_TEXT if self.cautious or _SET_ELSEWHERE.fullmatch(name) else None

    def is_off(self, option: str) -> bool:
        """Whether an option of `set` is known to be off. It is kept as a variable that no script can name."""
        return self.get(f"set {option}") == "off"

    def switch(self, option: str, *, on: bool) -> None:
        self.assign(f"set {option}", "on" if on else "off")

    def assign(self, name: str, value: ShellValue, *, export: bool = False) -> None:
        self.used[-1].add(name)
        if isinstance(value, str) and (export or name in self.exported):
            self.private.pop(name, None)
            self.exported = {**self.exported, name: value}
        else:
            self.private[name] = value

    def unset(self, name: str) -> None:
        self.used[-1].add(name)
        self.private.pop(name, None)
        if name in self.exported:
            self.exported = {key: value for key, value in self.exported.items() if key != name}

    def merge(self, other: "ShellState") -> None:
        """Keeps only what holds on both of two paths."""
        if self.private != other.private:
            for name in {name for name, _ in self.private.items() ^ other.private.items()}:
                self.private[name] = _shared(self.get(name) or "", other.get(name) or "")
        if self.exported is not other.exported:
            names = dict.fromkeys([*self.exported, *other.exported])
            self.exported = {
                name: _shared_text(*(one.exported.get(name, "") for one in (self, other))) for name in names
            }
        if self.functions is not other.functions:
            self.functions = {**other.functions, **self.functions}
        if self.arguments != other.arguments:
            self.arguments = (UNKNOWN_TEXT,)


def _shared(one: ShellValue, other: ShellValue) -> ShellValue:
    if isinstance(one, str) and isinstance(other, str):
        return _shared_text(one, other)
    return one if one == other else (*(item for item in one if item in other and isinstance(one, tuple)), UNKNOWN_TEXT)


def _shared_text(one: str, other: str) -> str:
    """Keeps the start that both have, so that a list of flags survives an addition that may not happen."""
    if one == other:
        return one
    shorter, longer = sorted((one.rstrip(UNKNOWN_TEXT), other.rstrip(UNKNOWN_TEXT)), key=len)
    if longer.startswith(shorter) and not longer.startswith(" ", len(shorter)):
        return shorter + UNKNOWN_TEXT
    same = takewhile(lambda pair: pair[0] == pair[1] != UNKNOWN_TEXT, zip(one.split(), other.split(), strict=False))
    return " ".join([*(word for word, _ in same), UNKNOWN_TEXT])
