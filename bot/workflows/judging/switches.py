"""What flags, variables, inputs and matrix values say about backends."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, pairwise, starmap
from typing import Literal, NamedTuple

from bot.detect.catalogue import Catalogue
from bot.detect.lexicon import parts_of
from bot.workflows.by_name import without_switched_off
from bot.workflows.judging.tables import OPTIONS, SETTINGS, TEXT, VAGUE
from bot.workflows.planned import UNKNOWN_TEXT

_LONGEST_VALUE = 2000
_SETTING = re.compile(r"(?:-D|--?|/p:)?([A-Za-z_][\w./:-]{0,100}?)(?::[A-Z]{4,8})?=(.*)", re.S)
_LEFT_OUT = re.compile(r"\bnot\s+\(?[\w ]{1,60}?(?=\band\b|\)|$)|(?<![\w-])[-!~]\w+")
_LEAVES_OUT_GPUS = re.compile(r"\bnot\s+(?:\((?:\w+ or ){0,9})?(?:(?:requires?|needs?|uses?)_)?(?:gpu|cuda)\b", re.I)
_ONLY_CPU = re.compile(r"(?:^|[-_/])cpu(?:[-_]?only|[-_]tests?)?(?:/|\.py$|$)", re.I)
_ALL_GPU_TESTS = re.compile(r"(?:^|[/|,:(])[.*^_]*(?:requires[-_])?(?:gpu|cuda)[/*.$_]*(?:[|,:)]|$)", re.I)


class BackendClue(NamedTuple):
    # on, off: a switch. feature: a build option of the backend is on. hint: it is only named.
    # cpu: no device is used. arch: `value` is an architecture.
    kind: Literal["on", "off", "feature", "hint", "cpu", "arch"]
    backend: str = ""
    # For a switch, the setting as it is written.
    value: str = ""


_CPU = BackendClue("cpu")


class SwitchReader:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self.in_setting = lru_cache(8192)(self._read_setting)
        self.in_words = lru_cache(4096)(self._read_words)
        self.in_text = lru_cache(8192)(self._read_text)

    def in_settings(self, settings: Mapping[str, str]) -> tuple[BackendClue, ...]:
        return tuple(dict.fromkeys(chain.from_iterable(starmap(self.in_setting, settings.items()))))

    def selects_no_device(self, words: Sequence[str]) -> bool:
        """Whether a test command picks only the processor's tests, or leaves out all of the GPU's."""
        picked = []
        for before, word in pairwise(words):
            option, _, value = word.partition("=")
            if OPTIONS["filtering"].fullmatch(option):
                if _ALL_GPU_TESTS.search(",".join(_left_out_by(option, value))):
                    return True
            elif not _is_left_out(before, word):
                picked += [word.rpartition("=")[2]] if word[:1] != "-" or "=" in word else []
            elif _ALL_GPU_TESTS.search(word.rpartition("=")[2]):
                return True
        others = [word for word in picked if not _ONLY_CPU.search(word)]
        # Another path, or a device's name, may add tests that do use the device.
        return len(others) < len(picked) and not any(
            "/" in word or TEXT["device"].search(word) or self.in_text(word) for word in others
        )

    def _read_text(self, text: str) -> tuple[BackendClue, ...]:
        # Paths share most of their folders, so each part is read once.
        if len(parts := text[:_LONGEST_VALUE].split("/")) > 1:
            return tuple(dict.fromkeys(clue for part in parts for clue in self.in_text(part)))
        text = VAGUE.sub(" ", without_switched_off(parts[0], self._catalogue)[0])
        signs = self._catalogue.lexicon.in_text(text)
        clues = [BackendClue("hint", sign.backend) for sign in signs]
        clues += [BackendClue("arch", sign.backend, sign.arch) for sign in signs if sign.arch]
        return tuple(dict.fromkeys(clues))

    def _read_words(self, words: tuple[str, ...]) -> tuple[BackendClue, ...]:
        """Where one command sets a switch twice, the later one holds."""
        clues = list(self._word_clues(words))
        last = {_switch_name(clue): clue for clue in clues if clue.kind in ("on", "off")}
        return tuple(dict.fromkeys(clue for clue in clues if last.get(_switch_name(clue), clue) == clue))

    def _word_clues(self, words: Sequence[str]) -> Iterator[BackendClue]:
        for before, word, after in zip(("", *words), words, (*words[1:], ""), strict=False):
            if _is_left_out(before, word):
                continue
            if word.startswith("-fsycl"):
                yield from self.in_setting("sycl", "on")
            elif before in ("-m", "-k", "-L", "-R") and words[0] != before:
                yield from [_CPU] if _LEAVES_OUT_GPUS.search(word) else self.in_text(_LEFT_OUT.sub(" ", word))
            elif found := _SETTING.fullmatch(word):
                yield from self.in_setting(found[1], found[2])
                yield from self._features(found[1], found[2]) if word[:2] == "-D" else ()
            elif word.startswith("--") or word in ("-tags", "-F") or word[:1] in "+~":
                yield from self._flag(word, after)
            else:
                yield from self.in_text(word)

    def _features(self, name: str, value: str) -> list[BackendClue]:
        if not SETTINGS["on"].fullmatch(value):
            archs = (clue for clue in self.in_setting(name, value) if clue.kind == "arch")
            return [BackendClue("feature", clue.backend) for clue in archs]
        parts = _telling(name)
        named = () if any(map(SETTINGS["negating"].fullmatch, parts)) else map(self._catalogue.resolve, parts[1:-1])
        return [BackendClue("feature", backend) for backend in named if backend]

    def _flag(self, word: str, after: str) -> Iterable[BackendClue]:
        name = "features" if word == "-F" else word.lstrip("-+~")
        if word[:1] == "~":
            return self.in_setting(name, "off") if name.isalpha() else ()
        if re.fullmatch("cpu(?:[-_]only)?|(?:no|skip|without|disable)[-_]?gpus?(?:[-_]tests)?", name):
            return (_CPU,)
        is_boolean = SETTINGS["on"].fullmatch(after) or SETTINGS["off"].fullmatch(after)
        takes_value = after[:1] not in ("", "-") and (is_boolean or not self._switched(_telling(name)))
        clues = self.in_setting(name, after if takes_value else "on")
        # --cuda is a switch, but --nsys only names one of its tools.
        is_switch = (
            takes_value
            or any(map(self._catalogue.resolve, parts_of(name)))
            or name.startswith(("use", "with", "enable"))
        )
        return clues if is_switch else self.in_text(name)

    def _read_setting(self, name: str, value: str) -> tuple[BackendClue, ...]:
        value = value.strip().strip("'\"")[:_LONGEST_VALUE]
        if name.endswith("_VISIBLE_DEVICES") and value in ("", "-1", "void", "none"):
            # HIP obeys CUDA's variable too, but each other vendor's hides only its own devices.
            hidden = set(self._catalogue.named_in(name)) - self._catalogue.lenders
            return tuple(BackendClue("off", backend, f"{name}=") for backend in hidden) or (_CPU,)
        if TEXT["simulators"].search(name) and SETTINGS["on"].fullmatch(value):
            return (_CPU,)
        if re.search(r"(?:^|[\s;=])(?:-D\w|--\w)|^[\w.]+=", value):
            return tuple(self._word_clues(re.split(r"\s+|;(?=-)", value.replace('"', " ").replace("'", " "))))
        parts = _telling(name)
        written = f"{name}={value}".replace(UNKNOWN_TEXT, "…")[:80]
        is_on, is_off = bool(SETTINGS["on"].fullmatch(value)), bool(SETTINGS["off"].fullmatch(value))
        negated = any(map(SETTINGS["negating"].fullmatch, parts))
        if not value or not parts or (negated and not is_on):
            return ()
        if negated or is_off:
            return self._switched_off([part for part in parts if not SETTINGS["negating"].fullmatch(part)], written)
        # The value of --with-cuda may be the toolkit's folder.
        if (is_on or (name.startswith("with-") and "/" in value)) and (backend := self._switched(parts)):
            return (BackendClue("on", backend, written),)
        return (*self.in_text(name), *self._selected(parts, value, written), *self._listed_archs(name, value))

    def _switched_off(self, parts: Sequence[str], written: str) -> tuple[BackendClue, ...]:
        """USE_CUDA=0 switches CUDA off, but USE_CUDNN=0 and CUDA_GRAPHS=0 do not."""
        if parts[-1:] in (["gpu"], ["gpus"]) or parts[-2:] == ["gpu", "backend"]:
            return (_CPU,) if not written.endswith("=0") or len(parts) > 1 else ()
        backend = self._catalogue.resolve("".join(parts[-1:]))
        return (BackendClue("off", backend, written),) if backend else ()

    def _switched(self, parts: Sequence[str]) -> str | None:
        """The backend that the end of a switch's name stands for."""
        parts = parts[:-1] if parts[-1:] in (["backend"], ["runtime"], ["delegate"], ["driver"]) else parts
        for count in (1, 2):
            ending = "".join(parts[-count:])
            if backend := self._catalogue.resolve(ending):
                return backend
            signs = self._catalogue.lexicon.in_text(VAGUE.sub("", ending))
            if signs and not signs[0].hint and (count == 1 or not self._catalogue.named_in(parts[-2])):
                return signs[0].backend
        return None

    def _selected(self, parts: Sequence[str], value: str, written: str) -> Sequence[BackendClue]:
        key = parts[-2] if parts[-1] in ("type", "kind") and len(parts) > 1 else parts[-1]
        if value.lower() == "cpu" and (SETTINGS["choosing_device"].fullmatch(key) or "gpu" in parts):
            return [_CPU]
        if TEXT["cpu_only"].search(value):
            return [_CPU]
        if not SETTINGS["selecting"].fullmatch(key) and parts[-2:] != ["programming", "model"]:
            return self.in_text(_LEFT_OUT.sub(" ", value))
        # A compiler is named by its file, whichever toolkit's folder holds it.
        clues = self.in_text(value.rpartition("/")[2] if key in ("compiler", "cxx", "cc") else value)
        # SYCL_TARGET=NVIDIA names the hardware for that backend.
        if key in ("target", "targets") and self._catalogue.portable.intersection(
            self._catalogue.named_in(parts[-2:][0])
        ):
            return []
        if backend := self._catalogue.resolve(value) if key not in ("compiler", "cxx", "cc") else None:
            return [BackendClue("on", backend, written)]
        # A list of architectures names the hardware, which several backends can target.
        if any(clue.kind == "arch" for clue in clues) or (key == "targets" and self.in_text("_".join(parts))):
            return clues
        return [BackendClue("on", clue.backend, written) for clue in clues]

    def _listed_archs(self, name: str, value: str) -> list[BackendClue]:
        signs = self._catalogue.lexicon.in_code(f"{name.upper()}={value}") if "ARCH" in name.upper() else ()
        return [BackendClue("arch", sign.backend, sign.arch) for _, sign in signs if sign.arch]


def _is_left_out(before: str, word: str) -> bool:
    return any(map(OPTIONS["excluding"].fullmatch, (before, word.partition("=")[0])))


def _left_out_by(option: str, value: str) -> list[str]:
    """GoogleTest has one minus before all such patterns, and Bazel one before each."""
    if option == "--gtest_filter":
        return value.partition("-")[2].split(":")
    return [tag[1:] for tag in value.split(",") if tag.startswith("-")]


def _telling(name: str) -> list[str]:
    parts = re.findall(r"[a-z0-9]+", name.lower()) if re.search("[-_]", name) else parts_of(name)
    return [part for part in parts if not SETTINGS["filler"].fullmatch(part)]


def _switch_name(clue: BackendClue) -> tuple[str, str] | None:
    return (clue.backend, clue.value.partition("=")[0]) if clue.kind in ("on", "off") else None
