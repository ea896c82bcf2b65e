"""What the default branch says: the config, the workflow files, and how the repository shares its code."""

import asyncio
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from cachetools import TLRUCache

from bot import markdown
from bot.clock import Clock
from bot.config.policy import Policy, Read, load_policy
from bot.detect.catalogue import Catalogue, load_catalogue
from bot.detect.layout import learn_backends
from bot.detect.profile import Profile, learn_profile
from bot.errors import UserError
from bot.github.client import Client
from bot.github.contents import ApiSource, read_file
from bot.github.errors import Forbidden, NotFound
from bot.github.refs import read_ref
from bot.memo import Memo
from bot.model.source import Tree
from bot.model.work import Repository
from bot.workflows.workflow import WORKFLOWS_FOLDER, Workflow, is_workflow_path, parse_workflow

MAX_WORKFLOWS = 500
ORGANISATION_FILE_SECONDS = 60
# A 404 has no ETag, so asking again costs quota.
MISSING_FILE_SECONDS = 600
_LABEL_OUTSIDE_COMMENT = re.compile(rb"^[ \t]*+(?!#).*label", re.IGNORECASE | re.MULTILINE)


class BranchCache:
    def __init__(self, clock: Clock) -> None:
        self.policies: Memo[tuple[Policy, bool]] = Memo(500)
        self.catalogues: Memo[Catalogue] = Memo(200)
        self.profiles: Memo[Profile] = Memo(16)
        self.workflows: Memo[Workflow | None] = Memo(1000)
        self.organisation_files: TLRUCache[tuple[int, str], bytes | None] = TLRUCache(500, _expiry, timer=clock.now)


def _expiry(key: object, content: bytes | None, now: float) -> float:
    return now + (MISSING_FILE_SECONDS if content is None else ORGANISATION_FILE_SECONDS)


@dataclass(frozen=True, slots=True)
class DefaultBranch:
    repository: Repository
    sha: str
    policy: Policy
    catalogue: Catalogue
    source: ApiSource
    cache: BranchCache
    read_organisation_file: Read

    async def policy_with(self, versions: Mapping[str, str]) -> Policy:
        """The policy as it would be if these files came from other commits."""
        return await load_policy(
            lambda path: self.source.file(versions.get(path, self.sha), path), self.read_organisation_file
        )

    async def with_own_backends(self) -> "DefaultBranch":
        """Adds the backends that the repository's layout shows."""
        tree = await self.source.tree(self.sha)
        key = (self.repository.id, tree.id, self.catalogue.settings)
        learned = await self.cache.catalogues.get(key, lambda: learn_backends(self.source, tree, self.catalogue))
        return replace(self, catalogue=learned)

    async def profile(self) -> Profile:
        tree = await self.source.tree(self.sha)
        key = (self.repository.id, tree.id, self.catalogue.settings)
        return await self.cache.profiles.get(key, lambda: learn_profile(self.source, tree, self.catalogue))

    async def workflow(self, filename: str, commit: str | None = None) -> Workflow | None:
        """None when the file is missing or cannot be read."""
        data = await self.source.file(commit or self.sha, f"{WORKFLOWS_FOLDER}/{filename}")
        return None if data is None else await self._parsed(filename, data)

    async def workflows(self, *, named: Callable[[str], object] = bool, holding: bytes = b"") -> list[Workflow]:
        """The workflows whose file name passes and whose text holds these bytes. Parsing is slow, so narrow it."""
        texts = await self._workflow_texts(named)
        parsed = [await self._parsed(name, data) for name, data in texts.items() if data and holding in data.lower()]
        return [workflow for workflow in parsed if workflow]

    async def unread_workflows(self, *, named: Callable[[str], object] = bool, holding: bytes = b"") -> list[str]:
        """The file names that `workflows` leaves out because it cannot read them."""
        return [
            name
            for name, data in (await self._workflow_texts(named)).items()
            if data is None or (holding in data.lower() and not await self._parsed(name, data))
        ]

    async def lists_all_workflows(self) -> bool:
        return not (await self._workflow_tree()).truncated

    async def why_labels_are_unknown(self) -> str | None:
        """Says, in Markdown, what went unread among the workflows that may test a label. None if nothing did."""
        if not await self.lists_all_workflows():
            return "GitHub does not list all of this repository's files"
        for position, (name, data) in enumerate((await self._workflow_texts(bool)).items()):
            if position >= MAX_WORKFLOWS:
                return f"there are over {MAX_WORKFLOWS} workflows"
            if data is None or (_LABEL_OUTSIDE_COMMENT.search(data) and not await self._parsed(name, data)):
                return f"{markdown.code(name)} is too large or cannot be parsed"
        return None

    async def _workflow_tree(self) -> Tree:
        tree = await self.source.tree(self.sha)
        return await self.source.folder(self.sha, ".github") if tree.truncated else tree

    async def _workflow_texts(self, named: Callable[[str], object]) -> dict[str, bytes | None]:
        """The text is None for a file that is too large, or past the limit on their number."""
        tree = await self._workflow_tree()
        blobs = {
            name: entry.blob
            for path, entry in tree.files.items()
            if is_workflow_path(path) and named(name := path.rpartition("/")[2])
        }
        texts = await asyncio.gather(*map(self.source.blob, list(blobs.values())[:MAX_WORKFLOWS]))
        return dict.fromkeys(blobs) | dict(zip(blobs, texts, strict=False))

    async def _parsed(self, filename: str, data: bytes) -> Workflow | None:
        key = (self.repository.id, filename, len(data), hash(data))
        return await self.cache.workflows.get(key, lambda: asyncio.to_thread(_parse_or_none, data, filename))


def _parse_or_none(data: bytes, filename: str) -> Workflow | None:
    try:
        return parse_workflow(data, filename)
    except UserError:
        return None


async def _read_policy_file(source: ApiSource, commit: str, path: str) -> bytes | None:
    """GitHub can answer 404 for a file of a new commit. A config that seemed absent would open the gate."""
    if (data := await source.file(commit, path)) is not None:
        return data
    entry = (await source.tree(commit)).files.get(path)
    if entry is None or not entry.mode.startswith("100"):
        return None
    source.forget_file(commit, path)
    raise NotFound(404, f"GitHub lists {path}, but does not serve it yet")


async def read_default_branch(
    client: Client, repository: Repository, name: str, source: ApiSource, cache: BranchCache
) -> DefaultBranch:
    sha = await read_ref(client, repository, f"heads/{name}")
    if sha is None:
        raise UserError(f"{repository.full_name} has no branch {name}")
    organisation = Repository(0, repository.installation_id, f"{repository.owner}/.github")
    borrowed: dict[str, bytes | None] = {}

    async def read_organisation_file(path: str) -> bytes | None:
        key = (repository.installation_id, path)
        if key not in cache.organisation_files:
            try:
                cache.organisation_files[key] = await read_file(client, organisation, path)
            except Forbidden:
                cache.organisation_files[key] = None
        borrowed[path] = cache.organisation_files.get(key)
        return borrowed[path]

    async def load() -> tuple[Policy, bool]:
        return await load_policy(partial(_read_policy_file, source, sha), read_organisation_file), bool(borrowed)

    policy, depends_on_organisation = await cache.policies.get((repository.id, sha), load)
    if depends_on_organisation:
        # That file changes without this repository's commit changing.
        cache.policies.forget((repository.id, sha))
    catalogue = load_catalogue(policy.config.custom_signs)
    return DefaultBranch(repository, sha, policy, catalogue, source, cache, read_organisation_file)
