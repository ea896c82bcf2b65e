"""Backends that a pull request's title or description names."""

import re

from bot.detect.catalogue import Catalogue
from bot.detect.lexicon import IDENTIFIER, parts_of
from bot.detect.prose import own_prose, without_addresses
from bot.model.change import Change
from bot.model.detection import Evidence

MAX_TITLE_LENGTH = 1000
# A description that names more backends than this is only listing them.
_MAX_DESCRIBED_BACKENDS = 3

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n\n")
_MENDS = re.compile(
    r"\[x\]|\b(?:fix|fail|br(?:eak|oke)|regress|crash|hang|bug|wrong|incorrect|unblock|enabl|support|needed|affects)",
    re.I,
)
_TRIED = re.compile(
    r"\b(?:tested|verified|validated|measured|benchmarked|ran(?! out| into)|reproduced|checked|unaffected|unchanged"
    r"|already|(?:tests?|ci|now) pass(?:es|ed)?|pass(?:es|ed) on)\b",
    re.I,
)


def mentions(change: Change, direct: tuple[str, ...], catalogue: Catalogue) -> tuple[list[Evidence], dict[str, str]]:
    """Evidence, and the architectures named. The description counts only when the diff and title name nothing."""
    kind, text = "title", without_addresses(change.title[:MAX_TITLE_LENGTH])
    backends = catalogue.named_in(text)
    # "CUDA: use BLAS for small sizes" is about CUDA, and so is "Drop CUDA 11 from the x86 wheels".
    for secondary in (catalogue.processors, catalogue.runtimes):
        backends = tuple(backend for backend in backends if backend not in secondary) or backends
    if not backends and not direct and change.body and "cpu" not in parts_of(text):
        kind, text = "description", _what_it_mends(change.body)
        # A processor or a library in a description is nearly always the host or an example.
        backends = catalogue.in_order(set(catalogue.named_in(text)) - catalogue.processors - catalogue.runtimes)
    if not backends or (kind == "description" and len(backends) > _MAX_DESCRIBED_BACKENDS):
        return [], {}
    words = {
        sign.backend: word
        for word in reversed(IDENTIFIER.findall(text))
        for sign in catalogue.lexicon.in_identifier(word)
    }
    evidence = [Evidence(backend, kind, f"named in the {kind}", words.get(backend, "")) for backend in backends]
    return evidence, dict(catalogue.archs_in(text))


def _what_it_mends(description: str) -> str:
    """The sentences that tell of a fault or of new support. Most others only say where the change was tried."""
    sentences = _SENTENCE_END.split(own_prose(description))
    return "\n".join(one for one in sentences if _MENDS.search(one) and not _TRIED.search(one))
