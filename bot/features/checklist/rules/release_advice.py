"""What to add to the config so that `verify` can prove the release item. The bot never dispatches a guess."""

import re

from bot import markdown
from bot.workflows.workflow import Workflow

RELEASE_FILE_NAME = re.compile(r"releas|nightly|publish|wheel|packag|binar|dist|deploy", re.IGNORECASE)
_ARCH_INPUT = re.compile(r"arch|famil|gfx|target", re.IGNORECASE)
_PLAIN = re.compile(r"[\w.-]+")


def release_advice(workflow: Workflow, has_archs: bool) -> str:
    if not _PLAIN.fullmatch(workflow.filename):
        return ""
    names = [name for name in workflow.inputs if _PLAIN.fullmatch(name) and name not in workflow.publishing_inputs]
    arch_input = next((name for name in names if has_archs and _ARCH_INPUT.search(name)), None)
    inputs = [
        f'      {name}: "{{arch}}"' if name == arch_input else f"      {name}: ..."
        for name in names
        if name == arch_input or workflow.inputs[name].needed
    ]
    lines = [
        "checklist:",
        "  - id: release",
        f"    workflow: {workflow.filename}",
        *(["    inputs:", *inputs] if inputs else []),
    ]
    return (
        f"The release workflow is probably {markdown.code(workflow.filename)}. For `verify` to run it and tick the "
        "item, check what it publishes, then add this to `.github/backendbot.yml`:\n\n```yaml\n"
        + "\n".join(lines)
        + "\n```"
    )
