"""The check run's title and summary: the same result as the comment's."""

from collections.abc import Sequence

from bot import markdown
from bot.features.publish.rules.checklist import headline
from bot.features.publish.rules.comment import checklist_section, quoted
from bot.features.publish.rules.plain import plain
from bot.features.publish.rules.result import Result


def check_title(result: Result) -> str:
    if result.proposed_config_errors:
        return f"{markdown.plural(len(result.proposed_config_errors), 'error')} in the config that this edits"
    return markdown.one_line(plain(headline(result)) + (" (see the warning)" if result.doubts else ""))


def check_summary(result: Result) -> str:
    errors = quoted([f"❌ {error}" for error in result.proposed_config_errors])
    return "\n\n".join(filter(None, [errors, checklist_section(result, boxes=False)]))


def dry_run_summary(result: Result, add: Sequence[str], remove: Sequence[str], *, would_comment: bool) -> str:
    actions = [
        f"{verb} {markdown.series([markdown.code(name) for name in names], limit=20)}"
        for verb, names in (("added", add), ("removed", remove))
        if names
    ]
    actions += ["kept a comment with this checklist"] if would_comment else []
    return f"**Dry run.** The bot would have {markdown.series(actions) or 'done nothing'}.\n\n{check_summary(result)}"
