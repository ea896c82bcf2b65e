"""One edit repeated across jobs or examples, such as a version bump. It is about none of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain

from bot.detect.catalogue import Catalogue
from bot.detect.filekinds import is_build, is_test, language_of
from bot.detect.outline import ChangedLine
from bot.detect.ownership import home_of

_MIN_REPEATS = 3
# When this share of the places are one backend's, the edit is about that backend.
_MAX_SHARE = 3 / 4
_WORD = re.compile(r"[\w.]+")

# A file, and one edit of it.
EditPlace = tuple[str, tuple[int, int]]


def may_be_swept(path: str) -> bool:
    """Only in CI, tests and examples. An edit that is repeated in each backend's own files does change each."""
    if is_test(path):
        return language_of(path) in ("cmake", "make", "script", "yaml") or "example" in path.lower()
    return path.startswith(".") and (language_of(path) == "yaml" or not is_build(path))


def swept_edits(files: Mapping[str, Iterable[ChangedLine]], catalogue: Catalogue) -> set[EditPlace]:
    """The edits that swap the same words, none of them a sign, in the places of several owners."""
    sides: dict[EditPlace, tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
    about: dict[EditPlace, set[str]] = defaultdict(set)
    for path, lines in files.items():
        home = home_of(path, catalogue)
        for line in (line for line in lines if line.code):
            sides[path, line.edit][line.added].update(_WORD.findall(line.code))
            named = (sign.backend for _, sign in catalogue.lexicon.in_code(line.code))
            about[path, line.edit].update(home, named, *(scope.only for scope in (line.guard, *line.enclosure)))
    repeats: dict[tuple[frozenset[str], frozenset[str]], list[EditPlace]] = defaultdict(list)
    for edit, (removed, added) in sides.items():
        repeats[frozenset(removed - added), frozenset(added - removed)].append(edit)
    return {
        edit
        for (removed, added), edits in repeats.items()
        if len(edits) >= _MIN_REPEATS
        and (removed or added)
        and max(Counter(chain(*map(about.__getitem__, edits))).values(), default=0) < _MAX_SHARE * len(edits)
        and not catalogue.lexicon.in_code(" ".join(removed | added))
        for edit in edits
    }
