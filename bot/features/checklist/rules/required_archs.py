"""Holds the proof that a config chose to the architectures that a reviewer asked for."""

from dataclasses import replace

from bot import markdown
from bot.features.checklist.rules.dispatch_plan import uses
from bot.features.checklist.rules.items import Item, ItemState, Status
from bot.features.checklist.rules.judging import JudgedCommit
from bot.features.ci.rules.known_jobs import KnownJob
from bot.workflows.readings import JobLevel


def held_to_required_archs(status: Status, item: Item, passed: list[KnownJob], judged: JudgedCommit) -> Status:
    """A config that uses {arch} has chosen its jobs for them already."""
    if status.state is not ItemState.PASSED or not item.required_archs:
        return status
    if uses(item.entry, "arch") or any("{arch}" in pattern for pattern in item.entry.checks):
        return status
    for arch in item.required_archs:
        own = [
            one for one in passed if judged.catalogue.covers_arch(" ".join([one.job.name, *one.reading.archs]), arch)
        ]
        if not own:
            note = f"{status.note} passed, but no job is shown to run on {markdown.text(arch)}"
            return Status(note=note, url=status.url, not_run=True)
        tests = [one.reading.runner_archs for one in own if one.level(item.backends[0]) is JobLevel.TESTED]
        if not any(not runner or judged.catalogue.covers_arch(" ".join(runner), arch) for runner in tests):
            status = replace(status, built_only=True)
    return status
