"""Decides which backends own a file or a changed line."""

import re
from dataclasses import dataclass

from bot.detect.catalogue import Catalogue
from bot.detect.conditions import ANYWHERE, Scope, narrow
from bot.detect.filekinds import is_generated, language_of, vendored_package
from bot.detect.indentation import Enclosure
from bot.model.change import FileChange

_GENERATED_MARK = re.compile(
    r"@generated\b|\bDO NOT EDIT\b|\b(?:auto-?|automatically )generated\b.{0,60}\bdo not\b", re.I | re.S
)
_HEADER_LENGTH = 400


@dataclass(frozen=True, slots=True)
class Owner:
    # What decided the owner: "path", "guard" (at compile time), "condition" (at run time) or "block".
    kind: str
    scope: Scope
    # A second backend of another kind that the line is also for, such as Arm for an Arm guard in a CUDA file.
    guest: Scope = ANYWHERE


def is_derived(file: FileChange, content: bytes | None, catalogue: Catalogue) -> bool:
    """Whether a file is generated or vendored. A vendored package that is named after a backend does not count."""
    if catalogue.configured_for(file.path):
        return False
    package = vendored_package(file.path)
    if is_generated(file.path) or (package and not catalogue.named_in(package)):
        return True
    if content is not None:
        # A change cannot hide itself by adding the mark to a file that people wrote.
        lines = (file.patch or "")[: 4 * _HEADER_LENGTH].split("\n")
        old, new = ("\n".join(line for line in lines if line.startswith(side)) for side in "-+")
        gains_mark = file.status != "added" and _GENERATED_MARK.search(new) and not _GENERATED_MARK.search(old)
        return not gains_mark and bool(_GENERATED_MARK.search(content[:_HEADER_LENGTH].decode(errors="replace")))
    return file.status in ("added", "removed") and bool(_GENERATED_MARK.search((file.patch or "")[:_HEADER_LENGTH]))


def home_of(path: str, catalogue: Catalogue) -> frozenset[str]:
    """Returns the backends that own a file. A processor in the path of a workflow or script is only its host."""
    backends = frozenset(catalogue.backends_of_path(path, faint=False))
    if language_of(path) in ("yaml", "script") and not catalogue.configured_for(path):
        return backends - catalogue.processors
    return backends


def owner_of(guard: Scope, enclosure: Enclosure, home: frozenset[str], catalogue: Catalogue) -> Owner:
    owner = Owner("path", Scope(home))
    for kind, inner in (("guard", guard), ("condition", enclosure.scope), ("block", enclosure.named)):
        outer, guest = owner.scope, owner.guest
        if kind != "guard":
            inner = Scope(inner.only, inner.excluded - outer.only, inner.subject)
        if outer.only and inner.only and not _changes_owner(inner.only, outer.only, kind, catalogue):
            guest = inner if kind == "guard" and not outer.only & catalogue.wrappers else guest
            inner = Scope(excluded=inner.excluded)
        scope = narrow(outer, inner, catalogue)
        owner = Owner(owner.kind if scope.only <= outer.only else kind, scope, guest)
    return owner


def _changes_owner(inner: frozenset[str], outer: frozenset[str], kind: str, catalogue: Catalogue) -> bool:
    """Whether an inner condition changes who owns the code, and does not just pick a host or a vendor."""
    if inner & outer or catalogue.borrowed_by(inner) & outer:
        return True
    if kind != "guard" or outer & catalogue.wrappers:
        return False
    return bool(inner & catalogue.processors) == bool(outer & catalogue.processors)
