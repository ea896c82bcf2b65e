"""What several verbs need to look up: the item that a word means, and who may waive."""

from bot import markdown
from bot.features.checklist.rules.builtin import tests_item_id
from bot.features.checklist.rules.items import Item
from bot.features.commands.rules.command import Command
from bot.features.commands.rules.refusal import NotUnderstood, Refusal
from bot.features.evaluation import Evaluation
from bot.features.pull.visit import Visit
from bot.github.access import is_among
from bot.model.pull import Role
from bot.spelling import nearest


def find_item(visit: Visit, evaluation: Evaluation, word: str) -> Item:
    """Finds the item that a word names. A backend's name means that backend's tests item."""
    word = word.rstrip(":,.")
    backend = visit.default_branch.catalogue.resolve(word)
    if item := evaluation.item(word) or (evaluation.item(tests_item_id(backend)) if backend else None):
        return item
    ids = [item.id for item in evaluation.items]
    if guess := nearest(word, ids):
        raise Refusal(f"There is no item {markdown.code(word, 60)}. Did you mean {markdown.code(guess)}?")
    listed = markdown.series([markdown.code(each) for each in ids], limit=15)
    raise NotUnderstood(
        f"There is no item {markdown.code(word, 60)}. "
        + (f"The items are {listed}." if ids else "The checklist is empty.")
    )


async def why_not_waive(visit: Visit, command: Command) -> str:
    """Markdown, for a command from a writer. Empty when they may."""
    allowed = visit.config.commands.waivers
    if allowed and not await is_among(visit.client, command.asking.author, allowed):
        names = markdown.series([markdown.code(person.removeprefix("@")) for person in allowed], last="or")
        return f"Only {names} may waive an item here."
    if visit.default_branch.policy.config_is_broken and command.asking.role < Role.ADMIN:
        return "Only an admin can waive while the config, which says who may, is invalid."
    return ""
