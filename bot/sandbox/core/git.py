"""Moving refs, and all that follows from a push."""

import re

from bot.sandbox.core.part import Part
from bot.sandbox.gitstore.edits import Files, apply_files
from bot.sandbox.gitstore.refs import Move
from bot.sandbox.shapes import commits
from bot.sandbox.state import Account, Repo

NO_COMMIT = "0" * 40
COMMITS_IN_A_PUSH = 20
WORKFLOWS = ".github/workflows"


class Git(Part):
    def reset(self) -> None:
        # A longer listing is truncated.
        self.most_tree_entries = 100_000

    def commit(self, repo: Repo, parent: str | None, files: Files, message: str, author: Account) -> str:
        """Write a commit that no ref holds yet."""
        tree = apply_files(repo.objects, parent, files)
        return repo.objects.add_commit(tree, [parent] if parent else [], message, author.signature, self.github.now())

    def set_ref(self, repo: Repo, name: str, sha: str | None, actor: Account) -> None:
        """Create, move or (with None) delete a ref, given by its full name."""
        before = repo.refs.all.get(name)
        if before != sha:
            repo.refs.set(name, sha)
            self._moved(repo, (name, before, sha), actor)

    def notice(self, repo: Repo, actor: Account | None = None) -> None:
        """Reacts to the refs that real git has changed in the repository's directory."""
        for move in repo.refs.reload():
            self._moved(repo, move, actor or self.github.account("author"))

    def brings_new_workflows(self, repo: Repo, sha: str) -> bool:
        """Whether an App needs the `workflows` permission to point a ref at this commit."""
        wanted = repo.objects.lookup(repo.objects.peel(sha), WORKFLOWS)
        return all(repo.objects.lookup(tip, WORKFLOWS) != wanted for tip in repo.refs.under("refs/heads/").values())

    def _moved(self, repo: Repo, move: Move, actor: Account) -> None:
        name, before, after = move
        if not name.startswith(("refs/heads/", "refs/tags/")):
            return
        repo.pushed_at = self.github.now()
        self._announce(repo, move, actor)
        if name.startswith("refs/heads/"):
            branch = name.removeprefix("refs/heads/")
            self.github.pulls.branch_moved(repo, branch, actor)
            if branch == repo.default_branch and before and after:
                self._close_resolved(repo, repo.objects.history(after, without=before), actor)

    def _announce(self, repo: Repo, move: Move, actor: Account) -> None:
        webhooks, objects = self.github.webhooks, repo.objects
        name, before, after = move
        if not before or not after:
            _, kind, short = name.split("/", 2)
            ref_type = "tag" if kind == "tags" else "branch"
            webhooks.emit("create" if after else "delete", repo, actor, ref=short, ref_type=ref_type)
        if not webhooks.wanted("push", repo):
            return
        old, new = (objects.peel(sha) if sha else None for sha in (before, after))
        pushed = objects.history(new, without=old or repo.branch(repo.default_branch)) if new else []
        webhooks.emit(
            "push",
            repo,
            actor,
            ref=name,
            before=before or NO_COMMIT,
            after=after or NO_COMMIT,
            created=not before,
            deleted=not after,
            forced=bool(old and new and old not in objects.ancestors(new)),
            base_ref=None,
            compare=f"{repo.html_url}/compare/{before or NO_COMMIT}...{after or NO_COMMIT}",
            commits=[commits.pushed_commit(repo, sha) for sha in pushed[-COMMITS_IN_A_PUSH:]],
            head_commit=commits.pushed_commit(repo, new) if new else None,
            pusher={"name": actor.login},
        )

    def _close_resolved(self, repo: Repo, landed: list[str], actor: Account) -> None:
        """Closes what a commit message names after a closing keyword, as in "Pull Request resolved: URL"."""
        reference = rf"(?:#|{re.escape(repo.html_url)}/(?:pull|issues)/)(\d+)"
        for sha in landed:
            message = repo.objects.commit(sha).message.decode(errors="replace")
            for keyword in re.finditer(r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +(\S+)", message):
                match = re.match(reference, keyword[1])
                if match and (issue := repo.issues.get(int(match[1]))):
                    self.github.issues.close(issue, actor, sha)
