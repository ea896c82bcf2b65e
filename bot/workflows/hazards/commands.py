"""Commands and source code whose effect reaches beyond the run."""

import re
from collections.abc import Sequence
from itertools import pairwise

from bot.workflows.planned import UNKNOWN_TEXT
from bot.workflows.shell.command import program_name

PUBLISHES = "may publish a package or a release"
PUSHES_IMAGE = "may push an image"
PUSHES_REF = "may push to a repository"
UPLOADS = "may upload to outside storage"
DEPLOYS = "may deploy"
NOTIFIES = "may post to a chat or send mail"
COMMENTS = "may write to an issue or a pull request"
DISPATCHES = "may start another workflow"
SENDS = "may send data to another service"

PUSHED_OUTPUT = re.compile(r"push=true|^(?:[\w*.-]{1,80}=)?type=registry", re.M)

# A program, and the words that must follow it in this order. A | separates alternatives.
_COMMANDS = {
    PUBLISHES: (
        "twine|anaconda|conan|devpi|dput|cloudsmith upload|push",
        "npm|pnpm|yarn|cargo|uv|poetry|hatch|flit|pdm|maturin|vsce|ovsx|pub|dart|flutter|lerna|pixi publish|upload",
        "gem|nuget|dotnet|choco|pod|helm|oras|cachix|spack push",
        "mvn|mvnw|gradle|gradlew deploy|publish*",
        "gh|hub release create|upload|edit|delete*",
        "goreleaser|semantic-release|ghr|fastlane",
        "setup.py|rattler-build upload",
        "cargo release",
    ),
    PUSHES_IMAGE: (
        "docker|docker-compose|podman|buildah|crane|singularity|apptainer push|--push|--push=true",
        "docker imagetools create",
        "skopeo|crane|regctl copy",
        "cosign sign|attest",
    ),
    PUSHES_REF: ("git push", "ghp-import"),
    UPLOADS: (
        "aws put-*|delete-*|create-*|update-*|rm|upload*",
        "az upload*",
        "hf|huggingface-cli|jf|jfrog|wandb|kaggle upload*|sync|put",
        "s3cmd put",
        "sftp|lftp",
        "dvc push",
    ),
    DEPLOYS: (
        "kubectl|terraform|tofu apply|rollout|destroy|create|set|patch|delete",
        "pulumi up",
        "helm install|upgrade",
        "az|gcloud|firebase|netlify|wrangler|fly|flyctl|modal|cdk|sam|serverless|mike|mkdocs deploy|gh-deploy|publish",
        "vercel|ansible-playbook|ssh",
    ),
    NOTIFIES: ("mail|mailx|sendmail|mutt|msmtp|swaks|apprise|send-mailmessage|slack|slackcat", "aws sns|ses"),
    COMMENTS: ("gh pr|issue comment|create|edit|close|reopen|merge|review|ready", "gh gist|label create|edit"),
    SENDS: ("gh secret|variable|cache|repo set|delete|sync|edit", "ctest submit|experimental|nightly|continuous"),
    DISPATCHES: ("gh workflow run", "gh run rerun"),
}
_RULES = [
    (effect, [tuple(part.split("|")) for part in rule.split()]) for effect, rules in _COMMANDS.items() for rule in rules
]
_COPIERS = ("aws", "gsutil", "gcloud", "azcopy", "rclone", "s3cmd", "s5cmd", "mc", "ossutil", "obsutil", "scp", "rsync")
_VALUED_COPY_OPTIONS = ("--acl", "--exclude", "--include", "--region", "--profile", "--endpoint-url", "-e", "-i", "-h")
_COPY_VERBS = frozenset({"cp", "mv", "sync", "rsync", "copy", "copyto", "move", "mirror"})
_REMOTE = re.compile(r"(?![A-Za-z]:[/\\])[^/\s]{1,200}:")
_HTTP_CLIENTS = ("curl", "wget", "invoke-restmethod", "invoke-webrequest", "irm", "iwr", "http", "xh")
_SENDING_OPTION = re.compile(r"-[sSLfk]*+[dFT]|--(?:data|form|json|upload-file|post-|body-)|-Body|-InFile")
_WRITING_METHOD = re.compile(r"(?:-[sSLfk]*+X|--request=|--method=)?(?:POST|PUT|PATCH|DELETE)", re.I)
# A runner talks to itself, or asks its cloud about itself at a link-local address.
_OWN_MACHINE = re.compile(
    r"(?:https?://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0|169\.254\.[0-9.]{3,7}|\[::1\])(?:[:/]|$)"
)
_PUBLISHING_NAME = re.compile(r"(?!test)(?:[\w.:-]{0,80}[_.:-])?(?:publish|upload|deploy|notify|slack)(?:$|[_.:-])")
# In a script's name these words mostly mean something else, as in build_release.sh.
_PUBLISHING_TASK = re.compile(r"release$|(?!test)(?:[\w:-]{0,80}[_:-])?push(?:$|[_:-])")
_INTERPRETERS = ("python", "node", "bash", "sh", "source", "ruby", "perl", "julia")
# fmt: off
_TASK_RUNNERS = frozenset({
    "make", "ninja", "just", "task", "npm", "pnpm", "yarn", "bun", "tox", "nox", "hatch", "invoke", "poe", "rake",
    "bazel", UNKNOWN_TEXT,
})
# fmt: on
_KNOWN_PROGRAMS = frozenset({*_HTTP_CLIENTS, *(name for _, (names, *rest) in _RULES if rest for name in names), "gh"})
_MAX_WRAPPER_WORDS = 12
_SOURCE_SIGNS = {
    NOTIFIES: r"\bslack_(?:sdk|bolt)\b|hooks\.slack\.com|slack\.com/api|chat[_.]postMessage|discord(?:app)?\.com/api"
    r"|api\.telegram\.org|webhook\.office\.com|open\.feishu\.cn|oapi\.dingtalk\.com|\bsmtplib\b|\bsendgrid\b",
    UPLOADS: r"\.(?:upload_(?:file|fileobj|folder|blob|from_filename|from_string)|put_object|push_to_hub)\(",
    COMMENTS: r"\.(?:create_(?:issue_comment|issue|comment|pull|review)|(?:set|add_to)_labels)\("
    r"|\b(?:issues|pulls)\.(?:create|update|add|merge|remove|set|delete)",
    PUBLISHES: r"\.create_git_release\(|\b(?:create|update)Release\b|\buploadReleaseAsset\b"
    r"|[\"'`](?:twine[\"', ]{1,4}upload|gh[\"', ]{1,4}release[\"', ]{1,4}(?:create|upload))\b",
    PUSHES_REF: r"\.create_git_ref\(|\b(?:create|update|delete)Ref\b|\bcreateOrUpdateFileContents\b"
    r"|[\"'`]git[\"', ]{1,4}push\b",
    PUSHES_IMAGE: r"[\"'`]docker[\"', ]{1,4}push\b",
    DEPLOYS: r"\bcreateDeployment\b|\bdeploydocs\(",
    DISPATCHES: r"\.create_dispatch\(|\bcreate(?:WorkflowDispatch|DispatchEvent)\b|/dispatches\b",
    SENDS: r"\b(?:requests|httpx|axios)\.(?:post|put|patch|delete)\("
    r"|\b(?:method ?[=:] ?|request\()[\"'`](?i:POST|PUT|PATCH|DELETE)\b|\bRequest\([^()]{0,200}\bdata="
    r"|\bcreateCommitComment\b|\bmutation\b[ \w]{0,60}[({]",
}
_SOURCE_PATTERNS = {effect: re.compile(signs) for effect, signs in _SOURCE_SIGNS.items()}


def command_effect(words: Sequence[str]) -> str | None:
    """A wrapper that the shell reader does not know, such as `find -exec` or `ssh`, is taken to run what follows."""
    if (effect := _own_effect(words)) or {"install", "grep", "rg", "sed"}.intersection(words[:4]):
        return effect
    rest = [part for word in words[1:_MAX_WRAPPER_WORDS] for part in word.split()[:_MAX_WRAPPER_WORDS]]
    starts = (at for at, word in enumerate(rest) if word in _KNOWN_PROGRAMS)
    return next(filter(None, (_own_effect([*rest[at:], *words[_MAX_WRAPPER_WORDS:]]) for at in starts)), None)


def _own_effect(words: Sequence[str]) -> str | None:
    program, arguments = program_name(words[0]), list(words[1:])
    if program in ("python", UNKNOWN_TEXT) and arguments:
        module = arguments[arguments.index("-m") + 1 :] if "-m" in arguments else arguments
        program, arguments = (program_name(module[0]), module[1:]) if module else (program, [])
    # Among other options, --version is the version to publish.
    options = [word for word in arguments if word[:1] == "-"]
    only_asks = options == arguments[-1:] and options in (["--help"], ["--version"])
    if only_asks or {"--dry-run", "--dryrun"}.intersection(options):
        return None
    if program in _HTTP_CLIENTS:
        return _request_effect(arguments)
    if program == "gh" and arguments[:1] == ["api"]:
        return SENDS if _writes_through_api(arguments) else None
    if program in _COPIERS and _copies_out(program, arguments):
        return UPLOADS
    if program == "git" and ("stash", "push") in pairwise(arguments):
        return None
    if program == "docker" and any(map(PUSHED_OUTPUT.search, arguments)):
        return PUSHES_IMAGE
    return next((effect for effect, (names, *rest) in _RULES if program in names and _follow(rest, arguments)), None)


def is_named_for_publishing(words: Sequence[str]) -> bool:
    """For a script, a module or a target of which not everything was read."""
    program = program_name(words[0])
    given = (word for before, word in pairwise(words) if before not in ("-C", "--config", "-c"))
    operands = [word.rpartition("/")[2].lower() for word in given if word[:1] != "-" and word != "run"]
    if program in _INTERPRETERS:
        return any(map(_PUBLISHING_NAME.match, operands[:1]))
    targets = [word for before, word in pairwise(words) if before == "--target"]
    tasks = operands[: 1 if program == UNKNOWN_TEXT else 4] if program in _TASK_RUNNERS else targets
    return any(map(_PUBLISHING_NAME.match, (program, *tasks))) or any(map(_PUBLISHING_TASK.match, tasks))


def source_effect(text: str) -> tuple[str, int] | None:
    """For Python and JavaScript, which are searched and not followed. It gives the effect and its line."""
    for effect, pattern in _SOURCE_PATTERNS.items():
        if found := pattern.search(text):
            return effect, text.count("\n", 0, found.start()) + 1
    return None


def _follow(wanted: list[tuple[str, ...]], arguments: list[str]) -> bool:
    remaining = (argument.lower().rpartition(":")[2] for argument in arguments)
    return all(any(_is_one_of(argument, choices) for argument in remaining) for choices in wanted)


def _is_one_of(word: str, choices: tuple[str, ...]) -> bool:
    return word in choices or word.startswith(tuple(choice[:-1] for choice in choices if choice.endswith("*")))


def _copies_out(program: str, arguments: list[str]) -> bool:
    given = (word for before, word in pairwise(["", *arguments]) if before not in _VALUED_COPY_OPTIONS)
    places = [word for word in given if not word.startswith("-")]
    if program == "scp" and len(places) > 1 and not _REMOTE.match(places[0]):
        return True
    if program not in ("scp", "rsync"):
        verb = next((at for at, word in enumerate(places) if word in _COPY_VERBS), None)
        if verb is None:
            return False
        places = places[verb + 1 :]
        # A copy to an unknown place is a download only when it clearly comes from a bucket.
        if len(places) > 1 and places[1].startswith(UNKNOWN_TEXT) and not _REMOTE.match(places[0]):
            return True
    return any(map(_REMOTE.match, places[1:]))


def _request_effect(arguments: list[str]) -> str | None:
    if any(_OWN_MACHINE.match(word) for before, word in pairwise(["", *arguments]) if before not in ("-x", "--proxy")):
        return None
    if _SOURCE_PATTERNS[NOTIFIES].search(" ".join(arguments)):
        return NOTIFIES
    sends = any(_SENDING_OPTION.match(word) or _WRITING_METHOD.fullmatch(word) for word in arguments)
    sends |= ("-X", UNKNOWN_TEXT) in pairwise(arguments)
    return SENDS if sends and not {"-G", "--get"}.intersection(arguments) else None


def _writes_through_api(arguments: list[str]) -> bool:
    if "graphql" in arguments:
        return any("mutation" in word or word in (f"query={UNKNOWN_TEXT}", "--input") for word in arguments)
    has_fields = any(word.startswith(("-f", "-F", "--field", "--raw-field", "--input")) for word in arguments)
    return any(map(_WRITING_METHOD.fullmatch, arguments)) or (has_fields and "GET" not in arguments)
