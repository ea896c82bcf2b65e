"""Changes written as one marked-up text a file: a line starts with "+", "-" or neither."""

import difflib
import hashlib

from bot.detect.catalogue import load_catalogue
from bot.detect.direct import detect_direct
from bot.model.change import Change, FileChange


class Blobs:
    """A source that knows only blobs, and remembers which were read."""

    def __init__(self):
        self.contents = {}
        self.reads = []

    async def blob(self, blob):
        self.reads.append(blob)
        return self.contents.get(blob)

    def edit(self, path, marked, *, newline="\n"):
        """The patch has no lines of context, so whatever encloses an edit can only be found in the file."""
        lines = marked.strip("\n").split("\n")
        old = [line.removeprefix("-") + newline for line in lines if not line.startswith("+")]
        new = [line.removeprefix("+") + newline for line in lines if not line.startswith("-")]
        content = "".join(new or old).encode()
        blob = hashlib.sha1(content).hexdigest()
        self.contents[blob] = content
        patch = "".join(list(difflib.unified_diff(old, new, n=0))[2:])
        return FileChange(path, "added" if not old else "modified" if new else "removed", patch, blob=blob)


async def detect(files, *, title="", body="", custom=(), newline="\n"):
    blobs = Blobs()
    change = Change(tuple(blobs.edit(path, text, newline=newline) for path, text in files.items()), title, body)
    return await detect_direct(change, load_catalogue(custom), blobs)


async def direct(path, marked, **options):
    """The direct backends of one file's edit, separated by spaces."""
    return " ".join((await detect({path: marked}, **options)).direct)
