"""Pages on which a person opens a pull request and reads what the bot made of it."""

from aiohttp import web

from bot.sandbox.http.html import page, see_other
from bot.sandbox.http.routing import Call, Routes
from bot.sandbox.refusal import Refusal

PULL = "/{owner}/{repo}/pull/{pull_number}"

routes = Routes()


@routes.get("/", auth="none")
def home(call: Call) -> web.Response:
    repos = [repo for repo in call.github.repos.by_id.values() if repo.parent is None]
    return page("home", app=call.github.apps.own, repos=repos)


@routes.post("/{owner}/{repo}/compare", auth="none")
async def open_pull(call: Call) -> web.Response:
    form, github, repo = await call.request.post(), call.github, call.repo
    title, path, content = (str(form.get(name, "")) for name in ("title", "path", "content"))
    if not title.strip() or {"", ".", "..", ".git"} & set(path.split("/")):
        raise Refusal(422, "Give a title, and a file's path such as src/warp.h")
    author, branch, base = github.account("author"), f"change-{len(repo.issues) + 1}", repo.default_branch
    sha = github.git.commit(repo, repo.branch(base), {path: content.replace("\r\n", "\n")}, title, author)
    github.git.set_ref(repo, f"refs/heads/{branch}", sha, author)
    return see_other(github.pulls.open(repo, (repo, branch), base, title=title, body=None, actor=author).html_url)


@routes.get(PULL, auth="none")
def show_pull(call: Call) -> web.Response:
    checks = [check for suite in call.repo.suites[call.pull.head_sha] for check in suite.latest]
    return page("pull", app=call.github.apps.own, pull=call.pull, checks=checks)


@routes.post(PULL, auth="none")
async def comment(call: Call) -> web.Response:
    body = str((await call.request.post()).get("body", ""))
    call.github.issues.comment(call.pull, body, call.github.account("maintainer"))
    return see_other(call.pull.html_url)
