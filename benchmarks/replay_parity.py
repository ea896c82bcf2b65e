"""How often does the parity item appear, and would it notice a forgotten half?

    python benchmarks/replay_parity.py CLONE... [--last 500] [--skip 0] [--list] [--no-history]

Wherever a commit changed two backends' counterparts together, the second backend's files are taken out of the change
to see whether the bot then names that backend. The bot's own matching finds those pairs, so this says nothing of
counterparts that it cannot match, and the pairs change with the rules. Those in parity_cases.txt stay the same, and are
counted apart.
"""

import argparse
import asyncio
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

from bot.detect.analyse import analyse
from bot.detect.catalogue import load_catalogue
from bot.detect.profile import learn_profile
from bot.detect.profile.families import member_of
from bot.git.changes import read_change
from bot.git.history import last_commits
from bot.git.source import GitSource

SHORT_ID = 9


def fixed_cases():
    cases = defaultdict(set)
    for line in Path(__file__).with_name("parity_cases.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            commit, backend = line.split()
            cases[commit].add(backend)
    return cases


async def measure_commit(source, commit, fixed, options):
    catalogue, counts = load_catalogue(), Counter()
    change = await read_change(source, commit.parent, commit.id)
    # Parity needs only the tree's names, so the profile reads no file.
    profile = await learn_profile(source, await source.tree(commit.parent), catalogue, max_reads=0)
    histories = None if options.no_history else partial(source.histories, commit.parent)

    async def siblings_of(files):
        return (await analyse(replace(change, files=files), catalogue, source, profile, (), histories)).siblings

    siblings = await siblings_of(change.files)
    if alone := [one for one in siblings if not one.also_changed]:
        counts["asked"] += 1
        if options.list:
            print(f"  {commit.id[:SHORT_ID]} {commit.title[:70]!r}: {alone[0].function or ''} {alone[0].path}")
    for backend in fixed | {one.backend for one in siblings if one.also_changed}:
        half = tuple(file for file in change.files if member_of(file.path, "", catalogue).variant != backend)
        if backend in fixed or len(half) < len(change.files):
            named = {one.path for one in await siblings_of(half) if one.backend == backend and not one.also_changed}
            kind = "fixed" if backend in fixed else "other"
            counts[kind] += 1
            counts[kind, "noticed"] += bool(named)
            counts[kind, "exact"] += not named.isdisjoint(change.paths)
    return counts


async def measure(clone, options):
    cases, counts = fixed_cases(), Counter()
    async with await GitSource.open(Path(clone)) as source:
        commits = [one for one in (await last_commits(source, options.last))[options.skip :] if one.parent]
        for commit in commits:
            counts += await measure_commit(source, commit, cases[commit.id[:SHORT_ID]], options)
    print(f"{clone}: {counts['asked']} of {len(commits)} commits get the item")
    for kind in ("fixed", "other"):
        noticed, exact = counts[kind, "noticed"], counts[kind, "exact"]
        print(f"  {noticed} of {counts[kind]} {kind} halves are noticed, {exact} by a file that was taken out")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clones", nargs="+", metavar="CLONE")
    parser.add_argument("--last", type=int, default=500)
    parser.add_argument("--skip", type=int, default=0, help="leave out the newest of those commits")
    parser.add_argument("--list", action="store_true", help="list the commits that get the item")
    parser.add_argument("--no-history", action="store_true", help="judge by the code alone")
    options = parser.parse_args()
    for clone in options.clones:
        asyncio.run(measure(clone, options))


if __name__ == "__main__":
    main()
