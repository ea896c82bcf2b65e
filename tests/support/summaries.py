"""Reading the CI summary back out of the comment."""

import re

KERNEL = {"src/add.cu": "__global__ void add() {}\n"}
PLAIN = {"tools/notes.py": "print('notes')\n"}


def headline(pr):
    return re.search(r"\*\*CI: (.*?)\*\*", pr.sticky)[1]


def entry(pr, kind):
    (line,) = (line for line in pr.sticky.splitlines() if f"- **{kind}** " in line)
    return line


def cc_lines(pr):
    return [line.strip() for line in pr.sticky.splitlines() if line.startswith("cc ")]


def log_reads(world):
    return sum(request.path.endswith("/logs") for request in world.requests)
