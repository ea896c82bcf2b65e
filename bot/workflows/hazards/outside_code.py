"""Actions and workflows in other repositories. They cannot be read, so they are judged by their names and inputs."""

import re
from collections.abc import Iterable, Mapping

from bot.workflows.documents import action_name
from bot.workflows.hazards import commands
from bot.workflows.planned import PlannedJob, PlannedStep
from bot.workflows.workflow_inputs import snake_case, withholds

_NAMES = {
    commands.NOTIFIES: r"slack\w*|discord|telegram|teams|msteams|e?mail|sendmail|notif\w+"
    r"|webhook|zulip|mattermost|lark|feishu|dingtalk|pagerduty|tweet",
    commands.DISPATCHES: r"dispatch\w*|trigger",
    commands.COMMENTS: r"comment\w*|labeler|stale|reviewdog"
    r"|(?:create|add|close|remove)_(?:an_)?(?:pull_request|labels?)|issues?|automerge",
    commands.DEPLOYS: r"deploy\w*|gh_pages|netlify|vercel|wrangler|preview|ssh_action",
    commands.PUBLISHES: r"publish\w*|(?:go)?releaser?|promote",
    commands.PUSHES_REF: r"push|(?:auto|and|update)_commit|(?:create|github)_tag",
    commands.UPLOADS: r"upload|s3_sync|aws_s3|scp",
    commands.SENDS: r"http_request",
}
_NAME_PATTERNS = {effect: re.compile(rf"(?:^|_)(?:{words})(?:$|_)") for effect, words in _NAMES.items()}
# These only fetch, or keep their files with the run.
_HARMLESS_NAME = re.compile(
    r"(?:^|_)(?:download\w*|fetch|find|get|setup|install|upload_sarif|build_push_action|upload_(?:pages_)?artifact(?!_s3))(?:$|_)"
)
_PUBLISHING_INPUT = re.compile(
    r"(?:^|_)(?:publish|upload|deploy|push|promote|notify|comment|slack|webhook)(?:$|_)"
    r"|^(?:create|make|do)_release$"
)
_HARMLESS_INPUT = re.compile(r"upload_artifacts?(?:_name|_path)?$|upload(?:_chunk_size|_database)$")
_OFF = ("", "false", "0", "no", "off", "never", "none")
_CHAT_SECRET = re.compile(
    r"SLACK|DISCORD|TELEGRAM|TEAMS_|WEBHOOK|SMTP|SENDGRID|MAIL_(?:PASS|TOKEN)|ZULIP|MATTERMOST|FEISHU|(?:^|_)LARK|DINGTALK|PAGERDUTY"
)
_PUBLISHING_SECRET = re.compile(
    r"PYPI|TWINE|NPM_|CARGO_REGISTRY|CRATES|ANACONDA|NUGET|SONATYPE|OSSRH|DEPLOY|PUBLISH|UPLOAD|RELEASE|PUSH|BOT_TOKEN"
)
_HARMLESS_WRITES = frozenset({"id-token", "checks", "statuses", "security-events"})


def action_effect(step: PlannedStep) -> str | None:
    action = action_name(step.uses)
    if action == "actions/github-script":
        script = step.inputs.get("script", "")
        if found := commands.source_effect(script):
            return found[0]
        return "runs JavaScript that is not read" if re.search(r"(?:require|import)\([\"'`]?[.$/]", script) else None
    if any(commands.PUSHED_OUTPUT.search(step.inputs.get(name, "")) for name in ("outputs", "set")):
        return commands.PUSHES_IMAGE
    if step.inputs.get("route", "").upper().startswith(("POST", "PUT", "PATCH", "DELETE")):
        return commands.SENDS
    if step.uses.startswith("docker://") and (words := step.inputs.get("args", "").split()):
        return commands.command_effect([step.inputs.get("entrypoint") or "container", *words])
    return _name_effect(action) or _input_effect(step.inputs)


def call_effect(job: PlannedJob) -> str | None:
    effect = _name_effect(action_name(job.calls).rpartition("/")[2]) or _input_effect(job.inputs)
    named = [value for name, value in job.inputs.items() if "secret" in name.lower()]
    if effect := effect or secret_effect([*job.secrets, *named], publishing=True) or token_effect(job):
        return effect
    # A workflow that runs the caller's script does what the script does. Any other may use its credentials as it likes.
    runs_our_script = any(job.inputs.get(name) for name in ("script", "command", "commands", "run"))
    if not runs_our_script and ("inherit" in job.secrets or "id-token" in job.writes):
        return "is given credentials with which it may publish"
    return None


def token_effect(job: PlannedJob) -> str | None:
    writes = sorted(job.writes - _HARMLESS_WRITES)
    return f"is given a token that may write ({writes[0]})" if writes else None


def secret_effect(names: Iterable[str], *, publishing: bool) -> str | None:
    """Code that is handed a token is taken to use it."""
    for name in sorted(names):
        if _CHAT_SECRET.search(name.upper()):
            return f"is given {name}, so it {commands.NOTIFIES}"
        if publishing and _PUBLISHING_SECRET.search(name.upper()):
            return f"is given {name}, so it may publish"
    return None


def _name_effect(name: str) -> str | None:
    # The owner's name says nothing of what the action does.
    words = re.sub(r"[^a-z0-9]+", "_", name.partition("/")[2] or name)
    if _HARMLESS_NAME.search(words) and not re.search("create|update", words):
        return None
    return next((effect for effect, pattern in _NAME_PATTERNS.items() if pattern.search(words)), None)


def _input_effect(inputs: Mapping[str, str]) -> str | None:
    for name, value in inputs.items():
        is_on = value.strip().lower() not in _OFF
        if withholds(name):
            if value.strip().lower() != "true":
                return f"may publish, since {name} is not on"
        elif is_on and _PUBLISHING_INPUT.search(snake_case(name)) and not _HARMLESS_INPUT.match(snake_case(name)):
            return f"may publish or notify, since it is given {name}"
    return None
