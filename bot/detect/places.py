"""Where a learned backend's name stands for it. Elsewhere it may be an ordinary word, as `js` or `blas` can be."""

import re
from typing import NamedTuple

from bot.detect.filekinds import is_build, is_test


class LearnedPlace(NamedTuple):
    backend: str
    # The folder, or the file without its suffix, from which the backend was learned.
    path: str

    def extends_to(self, path: str) -> bool:
        """Its own files, namesakes such as include/mesh-rpc.h for src/mesh-rpc, and tests, CI and build files."""
        *_, parent, name = f"/{self.path.lower()}".split("/")
        lowered = f"/{path.lower()}"
        own = f"/{parent}/{name}" if name.isalnum() else f"/{name}"
        is_own = path.startswith((f"{self.path}/", f"{self.path}.")) or f"{own}/" in lowered or f"{own}." in lowered
        if is_own or path.startswith((".", "ci/")):
            return True
        return (is_test(path) or is_build(path)) and not {name, self.backend}.isdisjoint(re.split(r"[\W_]", lowered))
