"""The label that a pull request must have, as a checklist item."""

from bot.features.checklist.rules.builtin import required_label_item
from bot.features.checklist.rules.items import Item
from bot.features.pull.visit import Visit


def label_items(visit: Visit) -> tuple[Item, ...]:
    """Items of kind LABEL, with their status."""
    patterns = visit.config.people.required_label
    return (
        (required_label_item(patterns, visit.pull.labels, visit.quote_command("label", '"NAME"')),) if patterns else ()
    )
