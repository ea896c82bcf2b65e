"""Where a learned backend's name stands for it. Elsewhere it may be an ordinary word, as `js` or `blas` can be."""

from typing import NamedTuple

from bot.detect.filekinds import is_test


class LearnedPlace(NamedTuple):
    backend: str
    # The folder, or the file without its suffix, from which the backend was learned.
    path: str

    def extends_to(self, path: str) -> bool:
        """Its own files, those of CI, and namesakes: include/mesh-rpc.h for src/mesh-rpc, or examples/nxp/."""
        if path.startswith((f"{self.path}/", f"{self.path}.", ".")):
            return True
        name = self.path.rpartition("/")[2].lower()
        stems = (part.partition(".")[0].removeprefix("test_") for part in path.lower().split("/"))
        return name in stems and (is_test(path) or not name.isalnum())
