"""How often does the parity item appear, and would it notice a forgotten half?

    python benchmarks/replay_parity.py CLONE... [--last 500] [--list]

Wherever a commit changed two backends' counterparts together, the second backend's files are taken out of the change
to see whether the bot then names that backend. The bot's own matching finds those pairs, so this says nothing of
counterparts that it cannot match.
"""

import argparse
import asyncio
from dataclasses import replace
from pathlib import Path

from bot.detect.analyse import analyse
from bot.detect.catalogue import load_catalogue
from bot.detect.profile import learn_profile
from bot.detect.profile.families import member_of
from bot.git.changes import read_change
from bot.git.history import last_commits
from bot.git.source import GitSource


async def measure(clone, last, show):
    catalogue = load_catalogue()
    asked = pairs = noticed = 0
    async with await GitSource.open(Path(clone)) as source:
        commits = [commit for commit in await last_commits(source, last) if commit.parent]
        for commit in commits:
            change = await read_change(source, commit.parent, commit.id)
            # Parity needs only the tree's names, so the profile reads no file.
            profile = await learn_profile(source, await source.tree(commit.parent), catalogue, max_reads=0)
            siblings = (await analyse(change, catalogue, source, profile)).siblings
            if alone := [one for one in siblings if not one.also_changed]:
                asked += 1
                if show:
                    print(f"  {commit.id[:9]} {commit.title[:70]!r}: {alone[0].function or ''} {alone[0].path}")
            for backend in {one.backend for one in siblings if one.also_changed}:
                half = tuple(file for file in change.files if member_of(file.path, "", catalogue).variant != backend)
                if len(half) < len(change.files):
                    found = (await analyse(replace(change, files=half), catalogue, source, profile)).siblings
                    pairs += 1
                    noticed += any(one.backend == backend and not one.also_changed for one in found)
    print(f"{clone}: {asked} of {len(commits)} commits get the item; {noticed} of {pairs} removed halves are noticed")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clones", nargs="+", metavar="CLONE")
    parser.add_argument("--last", type=int, default=500)
    parser.add_argument("--list", action="store_true", help="list the commits that get the item")
    options = parser.parse_args()
    for clone in options.clones:
        asyncio.run(measure(clone, options.last, options.list))


if __name__ == "__main__":
    main()
