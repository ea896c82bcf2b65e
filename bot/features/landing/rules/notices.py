"""What the bot says about a request."""

from collections.abc import Iterable, Mapping, Sequence

from bot import markdown as md
from bot.features.landing.rules.blocker import Blocker
from bot.features.landing.rules.message import EXCUSED, IGNORED
from bot.features.landing.rules.records import Cancellation, Landing, LandingRequest, Progress
from bot.model.pull import PullRequest

MAX_BLOCKERS = 20
# Pull request -> what keeps it from merging.
Blockers = Mapping[int, Sequence[Blocker]]


def numbers(pulls: Iterable[int]) -> str:
    return md.series([f"#{number}" for number in pulls], limit=50)


def commit_link(pull: PullRequest, sha: str) -> str:
    return md.link(sha[:7], f"{pull.repository_url}/commit/{sha}")


def started(request: LandingRequest, awaited: Blockers, minutes: int) -> str:
    options = request.options
    subject = md.commit(request.pins[-1].head)
    if len(request.pins) > 1:
        subject = f"{numbers(pin.number for pin in request.pins)}, in that order,"
    lines = [f"**Merge started** for {subject} into {md.code(request.branch)}."]
    if options.force:
        lines.append(f"CI and the checklist are skipped: {md.text(options.reason, 1000)}")
    if ignored := sum(len(pin.ignored) for pin in request.pins):
        lines.append(f"Ignoring {md.plural(ignored, 'failure')}.")
    if options.rebase:
        lines.append("I rebase first" + ("." if options.force else ", then wait for fresh CI and proof."))
    if any(awaited.values()):
        lines.append(f"Waiting up to {md.plural(minutes, 'minute')} for:\n{_bullets(request, awaited)}")
    return "\n\n".join(lines)


def restacked(request: LandingRequest, landed: Iterable[int], awaited: Blockers) -> str:
    return (
        f"{numbers(landed)} landed, and GitHub moved the rest of the stack. Waiting for:\n{_bullets(request, awaited)}"
    )


def failed(request: LandingRequest, progress: Progress, blockers: Blockers, heading: str = "failed") -> str:
    """Mentions the asker: a failure must not go unnoticed."""
    onto = f" onto {md.code(request.branch)}" if request.verb == "cherry-pick" else ""
    title = f"**{request.verb.capitalize()} {heading}**{onto}, {_asker(request)}."
    return _with_partial(f"{title}\n{_bullets(request, blockers)}", progress)


def timed_out(request: LandingRequest, progress: Progress, awaited: Blockers, minutes: int, again: str) -> str:
    title = f"**Merge timed out** after {md.plural(minutes, 'minute')}, {_asker(request)}. It still waited for:"
    return _with_partial(f"{title}\n{_bullets(request, awaited)}\n\nComment {again} to wait again.", progress)


def cancelled(request: LandingRequest, progress: Progress, cancellation: Cancellation) -> str:
    why = "a newer command replaces it" if cancellation.replaced else f"{md.code(cancellation.by)} asked"
    return _with_partial(f"**{request.verb.capitalize()} cancelled**: {why}.", progress)


def unknown(request: LandingRequest, progress: Progress, again: str) -> str:
    cause = f"GitHub has not confirmed it, so I cannot tell whether the {request.verb} went through."
    blocker = Blocker(cause, f"Look at {md.code(request.branch)}, and comment {again} if it did not.")
    return failed(request, progress, {request.number: [blocker]})


def merged(pull: PullRequest, branch: str, landing: Landing, note: str = "") -> str:
    by_whom = "" if landing.ours else ", though not by this request"
    lines = [f"**Merged** into {md.code(branch)} as {commit_link(pull, landing.commit)}{by_whom}. {note}".strip()]
    if not landing.recorded:
        lines += ["GitHub wrote the commit message, so the record is here:", block(landing.trailers)]
    elif let_off := [line for line in landing.trailers if line.startswith((EXCUSED, IGNORED))]:
        lines.append(block(let_off))
    return "\n\n".join(lines)


def block(lines: Iterable[str]) -> str:
    """Formats text as indented code, so that no line can end the block, mention anyone or act as a command."""
    return "\n".join("    " + md.one_line(line, 4000).replace("<!--", f"<{md.ZERO_WIDTH_SPACE}!--") for line in lines)


def by_hand(commands: Iterable[str]) -> str:
    """Formats a blocker's manual steps, indented to sit inside its list item."""
    return "Nothing was changed. To do it by hand:\n\n" + "\n".join(f"  {line}" for line in block(commands).split("\n"))


def _asker(request: LandingRequest) -> str:
    """Mentioning an App could notify the person who has its name."""
    return md.code(request.asker.login) if request.asker.is_bot else f"@{request.asker.login}"


def _bullets(request: LandingRequest, blockers: Blockers) -> str:
    lines = [
        f"- {f'#{number}: ' if len(request.pins) > 1 else ''}{blocker.cause} {blocker.step}".rstrip()
        for number, found in blockers.items()
        for blocker in found
    ]
    more = [f"- and {len(lines) - MAX_BLOCKERS} more"] if len(lines) > MAX_BLOCKERS else []
    return "\n".join([*lines[:MAX_BLOCKERS], *more])


def _with_partial(text: str, progress: Progress) -> str:
    return f"{text}\n\nAlready landed: {numbers(progress.landed)}." if progress.landed else text
