"""The landing verbs. Each checks what can be checked at once, and stores a request."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from bot import markdown as md
from bot.features.commands.rules.command import Command
from bot.features.commands.rules.refusal import Refusal
from bot.features.evaluation import Evaluation
from bot.features.landing.requests import active_requests, submit, wake_branch
from bot.features.landing.rules.ci_gate import current_failures
from bot.features.landing.rules.flags import (
    FlagError,
    Options,
    parse_cherry_pick,
    parse_merge,
    parse_rebase,
    parse_revert,
)
from bot.features.landing.rules.records import Cancellation, LandingRequest, LandingVerb, Pin, StackWatch
from bot.features.landing.task import missing_permission
from bot.features.pull.rules.references import trunk_of
from bot.features.pull.visit import Visit, open_visit
from bot.github.refs import read_ref
from bot.github.runs import read_ci
from bot.github.stacks import read_stack
from bot.model.pull import PullRequest
from bot.model.record import pull_scope
from bot.model.stack import Stack, is_upper_direct_member
from bot.store.ledger import Ledger


async def merge(visit: Visit, evaluation: Evaluation, command: Command) -> str | None:
    options = await _options(visit, command, parse_merge)
    if (options.force or options.ignore_current) and not command.is_writer:
        raise Refusal(f"`-f` and `-i` need write access. Ask a maintainer, or comment {visit.quote_command('merge')}.")
    if options.rebase:
        await _require_rebase(visit, command, options)
    stack = await _stack(visit)
    request = _request(visit, command, "merge", stack.trunk if stack else visit.pull.base_ref, options)
    request = replace(request, pins=await _pins(visit, command, options, stack), stack=stack.kind if stack else "")
    await _replace_earlier_merge(visit, command, request)
    await submit(visit, request)
    return None


async def rebase(visit: Visit, evaluation: Evaluation, command: Command) -> str | None:
    options = await _options(visit, command, parse_rebase)
    if options.stable:
        options = replace(options, onto=(visit.config.merge.stable_branch,))
    await _require_rebase(visit, command, options)
    stack = await _stack(visit)
    request = _request(visit, command, "rebase", visit.pull.head_ref, options)
    pins = await _pins(visit, command, options, stack)
    await submit(visit, replace(request, pins=pins, stack=stack.kind if stack else ""))
    return None


async def revert(visit: Visit, evaluation: Evaluation, command: Command) -> str | None:
    options = await _options(visit, command, parse_revert)
    if visit.pull.open:
        raise Refusal("This pull request is open, so there is nothing to revert.")
    await submit(visit, _request(visit, command, "revert", trunk_of(visit.pull), options))
    return None


async def cherry_pick(visit: Visit, evaluation: Evaluation, command: Command) -> str | None:
    options = await _options(visit, command, parse_cherry_pick)
    for target in options.onto:
        if target == trunk_of(visit.pull):
            raise Refusal(f"This pull request is for {md.code(target)} already. Name another branch.")
        await _require_branch(visit, target)
    for target in options.onto:
        request = _request(visit, command, "cherry-pick", target, options)
        await submit(visit, replace(request, key=f"{command.key} {target}"))
    targets = md.series([md.code(target) for target in options.onto], limit=10)
    return f"I will cherry-pick this onto {targets} once it has landed." if visit.pull.open else None


async def _options(visit: Visit, command: Command, parse: Callable[[Sequence[str]], Options]) -> Options:
    try:
        options = parse(command.args)
    except FlagError as error:
        raise Refusal(f"{error} {command.usage}") from None
    if not await visit.client.permits("contents", "write"):
        raise Refusal(str(missing_permission("contents: write")))
    return options


def _request(visit: Visit, command: Command, verb: LandingVerb, branch: str, options: Options) -> LandingRequest:
    return LandingRequest(
        key=command.key,
        verb=verb,
        number=visit.pull.number,
        asker=command.asking.author,
        at=command.asking.at,
        branch=branch,
        options=options,
        database=visit.services.store.created_at,
    )


async def _require_branch(visit: Visit, branch: str) -> None:
    if await read_ref(visit.client, visit.repository, f"heads/{branch}") is None:
        raise Refusal(f"There is no branch {md.code(branch)}. Name one of this repository's.")


async def _require_rebase(visit: Visit, command: Command, options: Options) -> None:
    # Anyone can open a pull request from a branch that they may not push to.
    if not visit.pull.from_fork and not command.is_writer:
        raise Refusal("Rebasing a branch of this repository needs write access. Ask a maintainer.")
    for branch in options.onto:
        await _require_branch(visit, branch)


async def _stack(visit: Visit) -> Stack | None:
    if is_upper_direct_member(visit.pull):
        raise Refusal(
            f"This is an upper member of a `ghstack --direct` stack, so it targets {md.code(visit.pull.base_ref)} "
            "and not the trunk. Land the members below it, then rebase and run `ghstack` again."
        )
    stack = await read_stack(visit.client, visit.repository, visit.pull)
    if stack and stack.problem:
        raise Refusal(f"I cannot use this stack: {stack.problem}. Submit it again from a branch of this repository.")
    return stack


async def _pins(visit: Visit, command: Command, options: Options, stack: Stack | None) -> tuple[Pin, ...]:
    pins: list[Pin] = []
    for pull in stack.up_to(visit.pull.number) if stack else (visit.pull,):
        if not pull.open:
            continue
        if pull.number != visit.pull.number:
            await _require_lower_member(visit, command, pull)
        ignored: tuple[str, ...] = ()
        if options.ignore_current:
            ci = await read_ci(visit.client, visit.repository, pull.head_sha, visit.app.id)
            # The members of a native stack get new commits as those below them land.
            moves = options.rebase or (bool(pins) and pull.stack is not None)
            ignored = current_failures(ci, command.asking.at, by_name=moves)
        pins.append(Pin(pull.number, pull.head_sha, pull.base_ref, pull.base_sha, ignored))
    return tuple(pins)


async def _require_lower_member(visit: Visit, command: Command, pull: PullRequest) -> None:
    if not command.is_writer and pull.author.id != command.asking.author.id:
        raise Refusal(f"#{pull.number}, lower in the stack, is somebody else's. Ask its author or a maintainer.")
    member = await open_visit(visit.services, visit.repository, pull.number)
    if not member or member.pull.head_sha != pull.head_sha or member.heads.standing(command.asking.at) == "moved":
        raise Refusal(f"#{pull.number}, lower in the stack, has changed since you asked. Look at it, and ask again.")


async def _replace_earlier_merge(visit: Visit, command: Command, request: LandingRequest) -> None:
    for earlier in active_requests(visit.ledger):
        if earlier.verb != "merge" or visit.ledger.get(Cancellation, earlier.key):
            continue
        current = earlier.pins[-1].holds_for(visit.pull)
        same = earlier.options == request.options and not request.options.ignore_current
        if (current and same) or ((current or earlier.options.rebase) and not may_stop(command, earlier)):
            raise Refusal(f"A merge is already in progress. To stop it, comment {visit.quote_command('cancel')}.")
        await stop(visit, visit.ledger, earlier, command, replaced=True)


async def cancel_landing(visit: Visit, command: Command) -> bool:
    """Stops this pull request's requests, and those that would land it from higher in its stack."""
    found = [(visit.ledger, request) for request in active_requests(visit.ledger)]
    for key, watch in visit.ledger.all(StackWatch).items():
        ledger = await visit.open_ledger(pull_scope(watch.number))
        found += [(ledger, request) for request in active_requests(ledger) if request.key == key]
    found = [(ledger, request) for ledger, request in found if request.at <= command.asking.at]
    allowed = [(ledger, request) for ledger, request in found if may_stop(command, request)]
    if found and not allowed:
        raise Refusal(f"Only a writer, or whoever asked for it, can cancel the {found[0][1].verb}.")
    for ledger, request in allowed:
        await stop(visit, ledger, request, command)
    return bool(allowed) or any(one.command == command.key for one in visit.ledger.all(Cancellation).values())


async def stop(
    visit: Visit, ledger: Ledger, request: LandingRequest, command: Command, *, replaced: bool = False
) -> None:
    await ledger.add(Cancellation(by=command.asking.author.login, command=command.key, replaced=replaced), request.key)
    await wake_branch(visit, request.key, request.watch)


def may_stop(command: Command, request: LandingRequest) -> bool:
    return command.is_writer or request.asker.id == command.asking.author.id
