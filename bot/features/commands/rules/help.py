"""The table of commands, for `help` and the docs."""

from collections.abc import Iterable

from bot.features.commands.rules.table import Verb


def command_table(verbs: Iterable[Verb]) -> str:
    rows = ["| Command | Does | Who |", "|---|---|---|"]
    for verb in verbs:
        usage = verb.usage.replace("|", r"\|")
        also = "".join(f" (also `{alias}`)" for alias in verb.aliases if not alias.startswith("-"))
        who = (verb.who_in_full or verb.who.value) + (", rate-limited" if verb.rate_limited else "")
        rows.append(f"| `{usage}`{also} | {verb.does} | {who} |")
    return "\n".join(rows)
