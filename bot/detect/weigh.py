"""Decides from every file's signs which backends a change affects directly."""

from collections import Counter

from bot.detect.catalogue import Catalogue
from bot.detect.scan import FileScan


def direct_backends(scans: list[FileScan], catalogue: Catalogue) -> tuple[str, ...]:
    lines: dict[str, Counter[str]] = {"own": Counter(), "named": Counter(), "weak": Counter()}
    for scan in scans:
        for finding in scan.findings:
            lines[finding.strength][finding.evidence.backend] += finding.lines
    total = lines["own"] + lines["named"]
    leader = max(total.values(), default=0)
    direct = set(lines["own"]) | {backend for backend, count in total.items() if count * 4 >= leader}
    if not direct:
        direct = {f.evidence.backend for scan in scans for f in scan.findings if f.evidence.kind == "path"}
    return catalogue.in_order(direct)
