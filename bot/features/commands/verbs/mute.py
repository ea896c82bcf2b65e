"""`mute` and `unmute`."""

from bot.features.ci.rules.records import LastSeenCi, Mute
from bot.features.commands.rules.command import Command
from bot.features.commands.rules.refusal import Refusal
from bot.features.evaluation import Evaluation
from bot.features.pull.visit import Visit
from bot.model.record import REPOSITORY_SCOPE, pull_scope
from bot.model.work import Work, WorkKind


async def mute(visit: Visit, evaluation: Evaluation, command: Command) -> None:
    await _choose(visit, command, Mute(muted=True, at=command.asking.at))


async def unmute(visit: Visit, evaluation: Evaluation, command: Command) -> None:
    await _choose(visit, command, Mute(muted=False, at=command.asking.at))


async def _choose(visit: Visit, command: Command, choice: Mute) -> None:
    words = [word.lower() for word in command.args]
    if words not in ([], ["all"]):
        raise Refusal(f"The only word that may follow is `all`. {command.usage}")
    await visit.ledger.put(choice)
    if words:
        await (await visit.open_ledger(REPOSITORY_SCOPE)).put(choice, str(visit.pull.author.id))
        await _wake_the_authors_others(visit)


async def _wake_the_authors_others(visit: Visit) -> None:
    store = visit.services.store
    for number in (await store.open_pulls(visit.repository.id)).keys() - {visit.pull.number}:
        look = (await visit.open_ledger(pull_scope(number))).get(LastSeenCi)
        if look and look.author_id == visit.pull.author.id:
            await store.schedule(Work.of(WorkKind.PULL, visit.repository, number))
