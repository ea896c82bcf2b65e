"""A repository in memory, and the whole analysis of a change to it."""

import hashlib

from bot.detect.analyse import analyse
from bot.detect.catalogue import load_catalogue
from bot.detect.profile import learn_profile
from bot.model.change import Change
from bot.model.source import Tree, TreeEntry
from tests.support.edits import Blobs


class Files(Blobs):
    def __init__(self, files):
        super().__init__()
        self.entries = {}
        for path, text in files.items():
            blob = hashlib.sha1(text.encode()).hexdigest()
            self.contents[blob] = text.encode()
            self.entries[path] = TreeEntry(blob, len(text.encode()))

    async def learn(self, custom=()):
        return await learn_profile(self, Tree("tree", self.entries), load_catalogue(custom))


def before(marked):
    lines = marked.strip("\n").split("\n")
    return "".join(line.removeprefix("-") + "\n" for line in lines if not line.startswith("+"))


async def analysed(tree, edits, *, title="", ignore_paths=(), histories=None):
    """`edits` are marked up as in `Blobs.edit`. The tree also holds each edited file as it was."""
    files = Files(tree | {path: old for path, marked in edits.items() if (old := before(marked))})
    change = Change(tuple(files.edit(path, marked) for path, marked in edits.items()), title)
    return await analyse(change, load_catalogue(), files, await files.learn(), ignore_paths, histories)
