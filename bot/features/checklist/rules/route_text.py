"""What the bot says about a way to start a backend's CI."""

import json
import re

from bot import markdown
from bot.features.checklist.rules.items import Item
from bot.features.checklist.rules.judging import JudgedCommit
from bot.workflows.routes import Route

_PLAIN = re.compile(r"[\w./-]{1,200}", re.ASCII)


def offer(route: Route, backend: str, judged: JudgedCommit) -> str:
    pull = judged.pull
    command = judged.quote_command("verify", backend, pull.head_sha if pull.from_fork else "")
    size = markdown.plural(route.jobs, "job") if route.jobs else "its number of jobs is decided as it runs"
    return f"a maintainer can comment {command} to {_action(route, judged)} ({size})"


def refusal(route: Route, item: Item, judged: JudgedCommit) -> str:
    cause = f"I will not {_action(route, judged)}: {markdown.text(route.refusal.rstrip('.'), 400)}."
    if route.kind == "label":
        return f"{cause} A maintainer who knows that to be safe can add the label themselves."
    lines = _config_lines(route, item, judged)
    if not lines:
        return cause
    advice = "If that is safe, or once inputs make it so, these lines in `.github/backendbot.yml` allow it:"
    return f"{cause} {advice}\n\n```yaml\nchecklist:\n  - id: {item.id}\n{lines}```"


def _action(route: Route, judged: JudgedCommit) -> str:
    match route.kind:
        case "label":
            return f"add the label {markdown.code(route.label)}"
        case "tag":
            return f"push the tag {markdown.code(f'{route.label}/{judged.pull.number}')}"
        case "dispatch":
            return f"dispatch {markdown.code(route.workflow)} on this branch"


def _config_lines(route: Route, item: Item, judged: JudgedCommit) -> str:
    """Empty when a name from the workflow could break out of the code block."""
    key, name = ("ciflow", route.label.removeprefix("ciflow/")) if route.kind == "tag" else ("workflow", route.workflow)
    if not _PLAIN.fullmatch(name):
        return ""
    lines = [f"{key}: {name}"]
    if route.kind == "dispatch":
        inputs = [(name, value) for name, value in route.inputs if _PLAIN.fullmatch(name) and _PLAIN.fullmatch(value)]
        lines.append(f"inputs: {json.dumps(dict(inputs))}  # {_INPUT_HINTS[judged.pull.from_fork]}")
    if judged.pull.from_fork:
        lines.append("allow_forks: true")
    return "".join(f"    {line}\n" for line in lines)


_INPUT_HINTS = {
    False: "set any that choose its jobs or turn publishing off",
    True: 'one of them must take the commit, as in ref: "{sha}"',
}
