"""Tells which files are documentation. A change to those affects no backend."""

import re

_SUFFIXES = re.compile(
    r"\.(?:md|mdx|markdown|rst|adoc|asciidoc|rdoc|dox|tex|bib|pdf|png|jpe?g|gif|svg|webp|ico)(?:\.in)?$"
)
_NAMES = re.compile(
    r"(?:readme|licen[sc]e|copying|notices?|authors|contributors|contributing|maintainers|codeowners|citation"
    r"|change_?log|changes|history|news|release[-_]?notes|third[-_]?party[-_]?notices)"
    r"(?:[-_][\w-]+)?(?:\.(?:txt|cff|html))?"
)
_FOLDERS = re.compile(r"(?:^|/)(?:docs?|documentation|changelog\.d|release[-_]?notes|licenses|issue_template)/")
_COMPILED = re.compile(r"\.(?:c|cc|cpp|cxx|h|hpp|cu|cuh|hip|mm?|metal|cl|comp|wgsl)$")
# Even in a documentation folder, these take part in a build.
_BUILD_INPUTS = re.compile(r"cmakelists\.txt|.*(?:requirements|constraints).*\.txt|.*\.cmake")


def is_documentation(path: str) -> bool:
    path = path.lower()
    name = path.rpartition("/")[2]
    if _SUFFIXES.search(name):
        return True
    if len(name) > 255 or _BUILD_INPUTS.fullmatch(name):
        return False
    if _COMPILED.search(name):  # src/doc/parser.cu is a source; docs/example.cu is not.
        return bool(_FOLDERS.match(path))
    return bool(_NAMES.fullmatch(name) or _FOLDERS.search(path))
