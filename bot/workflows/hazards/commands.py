"""Commands and source code whose effect reaches beyond the run."""

import re
from collections.abc import Sequence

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
    ),
    PUSHES_IMAGE: (
        "docker|podman|buildah|crane|singularity|apptainer push|--push",
        "docker imagetools create",
        "skopeo|crane copy",
    ),
    PUSHES_REF: ("git push", "ghp-import"),
    UPLOADS: (
        "aws put-*|delete-*|create-*|rm|upload*",
        "az upload*",
        "hf|huggingface-cli|jf|jfrog|wandb|kaggle upload*|sync",
        "s3cmd put",
        "dvc push",
    ),
    DEPLOYS: (
        "kubectl|terraform|tofu apply|rollout|destroy",
        "helm install|upgrade",
        "gcloud|firebase|netlify|wrangler|flyctl|cdk|sam|serverless|mike|mkdocs deploy|gh-deploy|publish",
        "vercel|ansible-playbook",
    ),
    NOTIFIES: ("mail|mailx|sendmail|mutt|msmtp|swaks|apprise|send-mailmessage|slack|slackcat", "aws sns|ses"),
    COMMENTS: ("gh pr|issue comment|create|edit|close|reopen|merge|review|ready", "gh gist|label create|edit"),
    DISPATCHES: ("gh workflow run", "gh run rerun"),
}
_RULES = [
    (effect, [tuple(part.split("|")) for part in rule.split()]) for effect, rules in _COMMANDS.items() for rule in rules
]
_COPIERS = ("aws", "gsutil", "gcloud", "azcopy", "rclone", "s3cmd", "s5cmd", "mc", "ossutil", "obsutil", "scp", "rsync")
_COPY_VERBS = frozenset({"cp", "mv", "sync", "rsync", "copy", "copyto", "move", "mirror"})
_REMOTE = re.compile(r"[^/\s]{2,200}:")
_HTTP_CLIENTS = ("curl", "wget", "invoke-restmethod", "invoke-webrequest", "irm", "iwr")
_SENDING_OPTION = re.compile(r"-[sSLfk]*+[dFT]|--(?:data|form|json|upload-file|post-|body-)|-Body|-InFile")
_WRITING_METHOD = re.compile(r"(?:-[sSLfk]*+X|--request=|--method=)?(?:POST|PUT|PATCH|DELETE)", re.I)
# A runner talks to itself, or asks its cloud about itself at a link-local address.
_OWN_MACHINE = re.compile(
    r"(?:https?://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0|169\.254\.[0-9.]{3,7}|\[::1\])(?:[:/]|$)"
)
_PUBLISHING_NAME = re.compile(r"(?!test)(?:[\w.-]{0,80}[_.-])?(?:publish|upload|deploy|notify|slack)(?:$|[_.:-])")
_SOURCE_SIGNS = {
    NOTIFIES: r"\bslack_(?:sdk|bolt)\b|hooks\.slack\.com|slack\.com/api|chat[_.]postMessage|discord(?:app)?\.com/api"
    r"|api\.telegram\.org|webhook\.office\.com|open\.feishu\.cn|oapi\.dingtalk\.com|\bsmtplib\b|\bsendgrid\b",
    UPLOADS: r"\.(?:upload_(?:file|fileobj|folder|blob|from_filename|from_string)|put_object|push_to_hub)\(",
    COMMENTS: r"\.(?:create_(?:issue_comment|issue|comment|pull|review)|(?:set|add_to)_labels)\("
    r"|\b(?:issues|pulls)\.(?:create|update|add|merge|remove|set|delete)",
    PUBLISHES: r"\.create_git_release\(|\b(?:create|update)Release\b|\buploadReleaseAsset\b",
    PUSHES_REF: r"\.create_git_ref\(|\b(?:create|update|delete)Ref\b|\bcreateOrUpdateFileContents\b",
    DEPLOYS: r"\bcreateDeployment\b",
    DISPATCHES: r"\.create_dispatch\(|\bcreate(?:WorkflowDispatch|DispatchEvent)\b|/dispatches\b",
    SENDS: r"\b(?:requests|httpx|axios)\.(?:post|put|patch|delete)\("
    r"|\b(?:method ?[=:] ?|request\()[\"'`](?:POST|PUT|PATCH|DELETE)\b"
    r"|\bcreateCommitComment\b|\bmutation\b[ \w]{0,60}[({]",
}
_SOURCE_PATTERNS = {effect: re.compile(signs) for effect, signs in _SOURCE_SIGNS.items()}


def command_effect(words: Sequence[str]) -> str | None:
    program, arguments = program_name(words[0]), list(words[1:])
    if program in ("python", UNKNOWN_TEXT) and arguments:
        module = arguments[arguments.index("-m") + 1 :] if "-m" in arguments else arguments
        program, arguments = (program_name(module[0]), module[1:]) if module else (program, [])
    if {"--dry-run", "--dryrun", "--help", "--version"}.intersection(arguments):
        return None
    if program in _HTTP_CLIENTS:
        return _request_effect(arguments)
    if program == "gh" and arguments[:1] == ["api"]:
        return SENDS if _writes_through_api(arguments) else None
    if program in _COPIERS and _copies_out(program, arguments):
        return UPLOADS
    if program == "git" and "stash" in arguments:
        return None
    return next((effect for effect, (names, *rest) in _RULES if program in names and _follow(rest, arguments)), None)


def is_named_for_publishing(words: Sequence[str]) -> bool:
    """For a script, a module or a target of which not everything was read."""
    starts_another = program_name(words[0]) in ("python", "node", "bash", "sh", "source", "make", "just", "npm", "tox")
    names = [word for word in words[1:] if word[:1] != "-" and word != "run"][:1] if starts_another else words[:1]
    return any(_PUBLISHING_NAME.match(name.rpartition("/")[2].lower()) for name in names)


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
    places = [argument for argument in arguments if not argument.startswith("-")]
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
    if any(map(_OWN_MACHINE.match, arguments)):
        return None
    if _SOURCE_PATTERNS[NOTIFIES].search(" ".join(arguments)):
        return NOTIFIES
    sends = any(_SENDING_OPTION.match(word) or _WRITING_METHOD.fullmatch(word) for word in arguments)
    return SENDS if sends and not {"-G", "--get"}.intersection(arguments) else None


def _writes_through_api(arguments: list[str]) -> bool:
    if "graphql" in arguments:
        return any("mutation" in word or word in (f"query={UNKNOWN_TEXT}", "--input") for word in arguments)
    has_fields = bool({"-f", "-F", "--field", "--raw-field", "--input"}.intersection(arguments))
    return any(map(_WRITING_METHOD.fullmatch, arguments)) or (has_fields and "GET" not in arguments)
