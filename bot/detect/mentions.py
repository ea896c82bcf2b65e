"""Backends that a pull request's title or description names."""

from bot.detect.catalogue import Catalogue
from bot.detect.lexicon import IDENTIFIER
from bot.detect.prose import own_prose, without_addresses
from bot.model.change import Change
from bot.model.detection import Evidence

MAX_TITLE_LENGTH = 1000
# A description that names more backends than this is only listing them.
_MAX_DESCRIBED_BACKENDS = 3


def mentions(change: Change, direct: tuple[str, ...], catalogue: Catalogue) -> tuple[list[Evidence], dict[str, str]]:
    """Evidence, and the architectures named. The description counts only when the diff and title name nothing."""
    kind, text = "title", without_addresses(change.title[:MAX_TITLE_LENGTH])
    backends = catalogue.named_in(text)
    if not backends and not direct and change.body:
        kind, text = "description", own_prose(change.body)
        backends = catalogue.named_in(text)
    if not backends or (kind == "description" and len(backends) > _MAX_DESCRIBED_BACKENDS):
        return [], {}
    words = {
        sign.backend: word
        for word in reversed(IDENTIFIER.findall(text))
        for sign in catalogue.lexicon.in_identifier(word)
    }
    evidence = [Evidence(backend, kind, f"named in the {kind}", words.get(backend, "")) for backend in backends]
    return evidence, dict(catalogue.archs_in(text))
