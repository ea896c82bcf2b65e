"""The reply to plain words: the line to type, or what is open and who can act."""

from collections.abc import Collection
from dataclasses import dataclass

from bot import markdown
from bot.features.checklist.rules.builtin import tests_item_id
from bot.features.checklist.rules.items import Item, ItemState
from bot.features.commands.rules.command import Asking
from bot.features.commands.rules.plain_words import Wish
from bot.features.commands.rules.table import BY_NAME, Verb, Who
from bot.features.publish.rules.checklist import describe
from bot.features.publish.rules.headline import headline
from bot.features.publish.rules.result import Result

_MOST_ITEMS = 8
_RUNS = ("verify", "rerun")
# The reader has to supply these.
_PLACEHOLDERS = {"label": "NAME", "unlabel": "NAME", "revert": "-m REASON", "cherry-pick": "--onto BRANCH"}


@dataclass(frozen=True, slots=True)
class Adviser:
    result: Result
    asking: Asking
    # The verbs that are on, and that work while the pull request is as it is.
    verbs: Collection[Verb]
    from_fork: bool

    def how_to(self, wish: Wish) -> str:
        """Empty when no command would grant the wish."""
        lines = self._lines(wish)
        verbs = [BY_NAME[line.split()[0]] for line in lines]
        if not lines or not all(verb in self.verbs for verb in verbs):
            return ""
        typed = (", then " if wish.verb in _RUNS else " and ").join(map(self.result.quote_command, lines))
        if wish.verb == "verify" and (stuck := self._with_nothing_to_start(wish)):
            return f"The command for that is {typed}, but it has nothing to start now.\n\n{_bullets(stuck)}"
        who = "" if all(map(self._may_use, verbs)) else " That takes a maintainer."
        return f"You probably want {typed}.{who}"

    def what_is_open(self) -> str:
        result = self.result
        items = [item for item in result.items if not item.done]
        warnings = [f"⚠️ {doubt}" for doubt in result.doubts]
        parts = [headline(result), _bullets(items), *warnings, f"{result.quote_command('help')} lists the commands."]
        return "\n\n".join(filter(None, parts))

    def _may_use(self, verb: Verb) -> bool:
        # An author's `verify` only asks the owners.
        who = Who.WRITE if verb.name == "verify" else verb.who
        return who.allows(self.asking.role, is_author=self.asking.is_author)

    def _lines(self, wish: Wish) -> list[str]:
        items = self._named_items(wish)
        match wish.verb:
            case verb if verb in _RUNS:
                return self._lines_to_run(wish, items)
            case "require":
                return _require(wish, wish.backends) or [f"require {item.id}" for item in items[:1]]
            case "waive":
                return [f"waive {item.id} REASON" for item in items if not item.done][:3]
            case "tested":
                tests = items if wish.backends else [item for item in self.result.items if not item.done]
                return [f"tested {item.tested_backend} HARDWARE" for item in tests if item.tested_backend][:3]
            case verb if verb in BY_NAME and (verb in _PLACEHOLDERS or not BY_NAME[verb].least_arguments):
                return [f"{verb} {_PLACEHOLDERS.get(verb, '')}".strip()]
        return []

    def _lines_to_run(self, wish: Wish, items: list[Item]) -> list[str]:
        if items and all(item.status.has_failure for item in items):
            return ["rerun failed"]
        if wish.verb == "rerun" and not any(map(self._can_start, items)):
            return [" ".join(("rerun", *wish.args))]
        if items and all(item.is_ticked_by_hand for item in items):
            return []
        # `verify` starts only what an item asks for.
        listed = {item.tested_backend: item.archs for item in items}
        missing = [
            backend
            for backend in wish.backends
            if backend not in listed or not set(wish.archs_of(backend)) <= set(listed[backend])
        ]
        names = [*wish.backends, *(item.id for item in items if item.tested_backend not in wish.backends)]
        commit = [self.result.head_sha] if self.from_fork else []
        return [*_require(wish, missing), " ".join(("verify", *names, *commit))]

    def _named_items(self, wish: Wish) -> list[Item]:
        ids = {*wish.words, *map(tests_item_id, wish.backends)}
        return [item for item in self.result.items if item.id in ids]

    def _with_nothing_to_start(self, wish: Wish) -> list[Item]:
        items = self._named_items(wish) or [item for item in self.result.items if not item.done]
        only_verify = [line.split()[0] for line in self._lines(wish)] == ["verify"]
        may_add_tests = any(item.status.state is ItemState.PASSED and item.status.built_only for item in items)
        return items if only_verify and not may_add_tests and not any(map(self._can_start, items)) else []

    def _can_start(self, item: Item) -> bool:
        """A fork's item is never `startable`, since its command needs a commit, but its note offers that."""
        return item.status.startable or f"`@{self.result.handle} verify " in item.status.note


def _require(wish: Wish, backends: Collection[str]) -> list[str]:
    names = [name for backend in backends for name in wish.archs_of(backend) or [backend]]
    return [" ".join(("require", *names))] if names else []


def _bullets(items: list[Item]) -> str:
    lines = [f"- {describe(item)}" for item in items[:_MOST_ITEMS]]
    if len(items) > _MOST_ITEMS:
        lines.append(f"- and {markdown.plural(len(items) - _MOST_ITEMS, 'more item')} in the checklist")
    return "\n".join(lines)
