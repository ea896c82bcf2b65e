"""The commit message of a landing."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from bot import markdown as md
from bot.features.checklist.rules.items import Item, ItemState, ProofBasis
from bot.features.landing.rules.approvals import approvers
from bot.features.landing.rules.description import clean_description, clean_line
from bot.features.landing.rules.gate import Candidate
from bot.model.landed import Authored
from bot.model.pull import PullRequest

MAX_PEOPLE = 50
EXCUSED = "Excused failures"
IGNORED = "Ignored failures"
_CO_AUTHOR = re.compile(r"^co-authored-by:([^<\n]{1,200})<([^<>\s]{1,200})>", re.IGNORECASE | re.MULTILINE)
_SIGN_OFF = re.compile(r"^signed-off-by:([^<\n]{1,200})<([^<>\s]{1,200})>", re.IGNORECASE | re.MULTILINE)
_EMAIL = re.compile(r"[\w.+\[\]'-]+@[\w.-]+")


@dataclass(frozen=True, slots=True)
class Message:
    title: str
    description: str
    trailers: tuple[str, ...]

    @property
    def body(self) -> str:
        return "\n\n".join(filter(None, [self.description, "\n".join(self.trailers)]))

    @property
    def text(self) -> str:
        return f"{self.title}\n\n{self.body}\n"


def compose(
    candidate: Candidate,
    commits: Sequence[Authored],
    backend_names: Mapping[str, str],
    *,
    asker: str,
    reason: str = "",
    dependencies: Iterable[int] = (),
    description: str | None = None,
) -> Message:
    """`description` is the result of `clean_description`, if the caller has it already."""
    pull = candidate.pull
    approved = [_profile(pull, one.reviewer.login) for one in approvers(candidate.opinions) if one.writer]
    trailers = [
        ("Pull Request resolved", pull.url),
        ("Approved by", ", ".join(approved)),
        ("ghstack dependencies", ", ".join(f"#{number}" for number in dependencies)),
        *(("Co-authored-by", person) for person in _co_authors(pull, commits)),
        *(("Signed-off-by", person) for person in _signers(commits)),
        *(("Verified", line) for line in _verified(candidate.items, backend_names)),
        *_exceptions(candidate, _profile(pull, asker), reason),
    ]
    return Message(
        title=f"{clean_line(pull.title).removesuffix(f' (#{pull.number})')} (#{pull.number})",
        description=clean_description(pull.body) if description is None else description,
        trailers=tuple(f"{key}: {value}" for key, value in trailers if value),
    )


def _profile(pull: PullRequest, login: str) -> str:
    site = pull.repository_url.rsplit("/", 2)[0]
    return f"{site}/apps/{quote(login.removesuffix('[bot]'))}" if login.endswith("[bot]") else f"{site}/{quote(login)}"


def _co_authors(pull: PullRequest, commits: Sequence[Authored]) -> list[str]:
    own = {commit.email.lower() for commit in commits if commit.account_id == pull.author.id}
    named = (each for commit in commits for each in ((commit.name, commit.email), *_CO_AUTHOR.findall(commit.message)))
    return _people((name, email) for name, email in named if email.lower() not in own)


def _signers(commits: Sequence[Authored]) -> list[str]:
    return _people(signer for commit in commits for signer in _SIGN_OFF.findall(commit.message))


def _people(named: Iterable[tuple[str, str]]) -> list[str]:
    """Returns "Name <address>" once for each valid address."""
    people: dict[str, str] = {}
    for name, email in named:
        if _EMAIL.fullmatch(email):
            people.setdefault(email.lower(), f"{clean_line(re.sub('[<>]', '', name[:200]))} <{email}>")
    return list(people.values())[:MAX_PEOPLE]


def _verified(items: tuple[Item, ...], backend_names: Mapping[str, str]) -> list[str]:
    """A backend is proved when something passed for it, nothing failed, and nothing required is open or waived."""
    lines = []
    for backend, name in backend_names.items():
        own = [item for item in items if backend in item.backends and item.kind.basis is not ProofBasis.PAPERWORK]
        passed = [item for item in own if item.status.state is ItemState.PASSED]
        if passed and all(item in passed for item in own if item.required or item.status.state is ItemState.FAILED):
            lines.append(clean_line(f"{name} by {', '.join(map(_proof, passed))}"))
    return lines


def _proof(item: Item) -> str:
    if item.status.by_hand:
        return f"{item.id} (tested by hand {item.status.by_hand})"
    if item.kind.basis is ProofBasis.PERSON:
        return f"{item.id} (on a person's word)"
    return f"{item.id} (built, not tested on hardware)" if item.status.built_only else item.id


def _exceptions(candidate: Candidate, asker: str, reason: str) -> list[tuple[str, str]]:
    gate = candidate.ci
    waived = [item for item in candidate.items if item.status.state is ItemState.WAIVED]
    forcer = f"{asker} (forced)"
    excused = [f"{job.full_name} ({gate.failure(job).kind.lower()})" for job in gate.excused]
    return [
        *(("Waived", clean_line(f"{item.id} by {item.status.who}" if item.status.who else item.id)) for item in waived),
        *(("Waived", clean_line(f"{doubt.id} by {doubt.waived_by or forcer}")) for doubt in candidate.doubts),
        (EXCUSED, _listed(excused)),
        (IGNORED, _listed(gate.ignored_names)),
        ("Ignored by", asker if gate.ignored_names else ""),
        ("Forced by", f"{asker} ({clean_line(reason)})" if gate.force else ""),
    ]


def _listed(names: list[str]) -> str:
    return md.series([clean_line(md.one_line(name)) for name in names], limit=20)
