"""Proof that the pull request's description follows the repository's rules."""

from bot.features.checklist.proofs.interface import Proof
from bot.features.checklist.rules.description import judge_description
from bot.features.checklist.rules.items import Status

_TEMPLATES = (".github/pull_request_template.md", "pull_request_template.md", "docs/pull_request_template.md")


class DescriptionProof(Proof):
    async def judge(self) -> Status:
        branch = self.visit.default_branch
        files = (await branch.source.tree(branch.sha)).files
        entry = next((entry for path, entry in files.items() if path.lower() in _TEMPLATES), None)
        template = (await branch.source.blob(entry.blob) if entry else None) or b""
        return judge_description(self.visit.pull.body, self.visit.config.description, template.decode(errors="replace"))
