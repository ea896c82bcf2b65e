"""What a job runs on."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from bot.detect.catalogue import Catalogue
from bot.workflows.judging.tables import DEVICES, RUNNERS, found_in
from bot.workflows.planned import UNKNOWN_TEXT

# device: it has a GPU or another accelerator. plain: it is known to have none. mac: it has Metal.
# own: it is the project's own machine, and may have one. other: its labels say nothing. unknown: they are not known.
MachineKind = Literal["device", "plain", "mac", "own", "other", "unknown"]
# As in 8xH100 and L20x8.
_COUNT = re.compile(r"(?:(?<![a-z0-9])|(?<=gpu))\d{1,2}x(?=[a-z]{1,3}\d|gpu)|(?<=\d)x\d{1,2}(?![a-z0-9])", re.I)


@dataclass(frozen=True, slots=True)
class Machine:
    kind: MachineKind
    # The backends whose hardware it has. It is empty for a GPU of an unknown make.
    vendors: frozenset[str] = frozenset()
    # x86 or arm, where that is known.
    processor: str | None = None
    label: str = ""


@lru_cache(1024)
def read_machine(labels: tuple[str, ...], catalogue: Catalogue) -> Machine:
    text = _COUNT.sub(" ", " ".join(labels)[:500])
    shown = ", ".join(labels).replace(UNKNOWN_TEXT, "…")[:80]
    processor = "arm" if RUNNERS["arm"].search(text) else "x86"
    named = frozenset(catalogue.named_in(text)) - catalogue.processors
    # "cuda" as a label of its own names a device, but "cuda-team-builder" need not.
    sure = {backend for label in labels if (backend := catalogue.resolve(label)) and label.lower() != "amd"}
    sure |= {*catalogue.named_in(RUNNERS["toolkit"].sub(" ", text)), *found_in(DEVICES, text)}
    sure = (sure & catalogue.backends.keys()) - catalogue.processors
    if re.search("linux|ubuntu|windows", text, re.I):
        # There "metal" is a machine that is not virtual.
        named, sure = named - {"mps"}, sure - {"mps"}
    if RUNNERS["no_gpu"].search(text):
        return Machine("plain", processor=processor, label=shown)
    if RUNNERS["mac"].search(text):
        is_intel = RUNNERS["intel_mac"].search(text)
        kind: MachineKind = "plain" if is_intel and "self-hosted" not in text else "mac"
        return Machine(kind, processor="x86" if is_intel else "arm", label=shown)
    if RUNNERS["gpu"].search(text) or (sure and not re.search(r"\b(?:cpu|builder)\b", text, re.I)):
        return Machine("device", frozenset(sure or named), processor, shown)
    if not text or UNKNOWN_TEXT in text:
        return Machine(
            "plain" if text.startswith("ubuntu-") else "unknown", label=shown if text.strip(UNKNOWN_TEXT) else ""
        )
    is_own = "self-hosted" in text.lower()
    if RUNNERS["plain"].search(re.sub("(?i)ubuntu", "", text) if is_own else text):
        return Machine("plain", processor=processor, label=shown)
    return Machine("own" if is_own or named else "other", named, processor, shown)
