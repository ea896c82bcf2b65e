"""Works out a job's steps, with the repository's composite actions inlined."""

import posixpath
import re
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

from bot.config.problems import quoted
from bot.workflows.documents import action_name, line_of, mapping, scalar, sequence
from bot.workflows.expressions.syntax import expressions_in
from bot.workflows.expressions.values import UNKNOWN, OpenObject, all_true, equal, is_known, to_text
from bot.workflows.planned import WORKSPACE, JobBody, PlannedStep
from bot.workflows.planning.changed_files import ChangeFilters
from bot.workflows.planning.scope import ExpressionScope
from bot.workflows.planning.script_outputs import script_outputs

# Counting those inside composite actions.
MAX_STEPS = 1000
MAX_ACTION_DEPTH = 10

_ASSIGNED_NAME = re.compile(r"\b(\w++)(?:=|<<)")


def secrets_named(*written: Any) -> frozenset[str]:
    """The secrets that these texts, or the values of these mappings, use. The job's own token is GITHUB_TOKEN."""
    texts = [text for entry in written for text in (entry.values() if isinstance(entry, dict) else [entry])]
    return frozenset().union(*(_secrets_in(text) for text in texts if isinstance(text, str) and "${{" in text))


@lru_cache(maxsize=1024)
def _secrets_in(text: str) -> frozenset[str]:
    paths = [node.path for node in expressions_in(text)]
    names = {path[1].upper() for path in paths if len(path) == 2 and path[0] == "secrets"}
    return frozenset(names | {"GITHUB_TOKEN"} if ("github", "token") in paths else names)


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What a list of steps inherits from its job, or from the step that uses its action."""

    env: dict[str, str]
    secrets: frozenset[str]
    shell: str = ""
    working_directory: str = ""
    caller: PlannedStep | None = None
    actions: tuple[str, ...] = ()


class StepPlanner:
    """Plans the steps of one leg, in order."""

    def __init__(self, filters: ChangeFilters, any_outcome: bool) -> None:
        self._filters = filters
        self._any_outcome = any_outcome
        self._steps: list[PlannedStep] = []
        self._seen = 0
        self._files: set[str] = set()
        # Folder -> whether it holds this repository.
        self._checkouts: dict[str, bool] = {}
        # Variables that an earlier step may have changed through GITHUB_ENV.
        self._overwritten: set[str] = set()
        self._complete = True

    @property
    def body(self) -> JobBody:
        own = tuple(folder for folder, is_home in self._checkouts.items() if is_home)
        return JobBody(tuple(self._steps), frozenset(self._files), own, self._complete)

    def walk(self, written: Any, scope: ExpressionScope, around: Surroundings) -> ExpressionScope:
        """Returns the scope in which the outputs of the job or the action are worked out."""
        results: dict[str, Any] = {}
        status = {"success": True, "failure": False, "cancelled": False, "always": True}
        scope = scope.having(steps=results, job=OpenObject() if self._any_outcome else OpenObject(status="success"))
        scope = scope.evaluating(status={"always": True} if self._any_outcome else status)
        for step in map(mapping, sequence(written)):
            self._seen += 1
            cost = 5 + len(around.env) // 10 + len(scalar(step.get("run"))) // 20
            if self._seen > MAX_STEPS or not scope.affords(cost, line_of(step)):
                self._give_up(scope, line_of(step), f"a job has more than {MAX_STEPS:,} steps, counting its actions'")
                return scope.having(steps=UNKNOWN)
            results[scalar(step.get("id"))] = self._step(step, scope, around)
        return self._with_env(scope, around.env)

    def _give_up(self, scope: ExpressionScope, line: int, message: str) -> None:
        self._complete = False
        scope.report(line, message)

    def _with_env(self, scope: ExpressionScope, env: dict[str, str]) -> ExpressionScope:
        return scope.having(env=OpenObject({name: env[name] for name in env if name not in self._overwritten}))

    def _step(self, written: dict[str, Any], scope: ExpressionScope, around: Surroundings) -> dict[str, Any]:
        scope = self._with_env(scope, around.env)
        own_env = scope.texts(written, "env")
        scope = scope.having(env=OpenObject(scope.context("env"), **own_env)) if own_env else scope
        run, uses, caller = scope.text(written, "run"), scalar(written.get("uses")), around.caller
        name = scope.text(written, "name").strip() or "Run " + (uses or run.strip().partition("\n")[0])
        tolerated = scope.switch(written, "continue-on-error")
        step = PlannedStep(
            name=caller.name if caller else name,
            runs=all_true((scope.condition(written), caller.runs if caller else True)),
            run=run,
            shell=scope.text(written, "shell") or around.shell,
            uses=uses,
            inputs=scope.texts(written, "with"),
            env={**around.env, **own_env} if own_env else around.env,
            working_directory=scope.text(written, "working-directory") or around.working_directory,
            continue_on_error=tolerated
            if not caller or caller.continue_on_error is False
            else tolerated or caller.continue_on_error,
            file=scope.file,
            line=line_of(written),
            secrets=around.secrets | secrets_named(written.get("run"), written.get("with"), written.get("env")),
        )
        outputs = self._perform(step, scope, around)
        if step.runs is False:
            return {"outputs": {}, "outcome": "skipped", "conclusion": "skipped"}
        # A step that is allowed to fail may well do so.
        outcome = "success" if step.runs and tolerated is False else UNKNOWN
        return {"outputs": outputs if step.runs else UNKNOWN, "outcome": outcome, "conclusion": outcome}

    def _perform(self, step: PlannedStep, scope: ExpressionScope, around: Surroundings) -> Any:
        """Adds the step, or its action's steps, and returns its outputs."""
        path = self._action_file(step, scope, around) if step.uses else None
        action = mapping(scope.sources.document(path)) if path else {}
        if path and scalar(mapping(action.get("runs")).get("using")) == "composite":
            return self._inline(path, action, step, scope, around)
        self._steps.append(step)
        if step.runs is False:
            return {}
        if "GITHUB_ENV" in step.run:
            self._overwritten.update(_ASSIGNED_NAME.findall(step.run))
        if action_name(step.uses) == "actions/checkout":
            home, named = scope.context("github")["repository"], step.inputs.get("repository")
            folder = posixpath.normpath(step.inputs.get("path", "").removeprefix(WORKSPACE).strip("/"))
            is_home = not named or not is_known(named) or bool(equal(named, home))
            self._checkouts["" if folder == "." else folder] = is_home
        if step.uses:
            return self._filters.outputs(step, scope)
        return script_outputs(step.run, partial(self._read_data, step, scope))

    def _read_data(self, step: PlannedStep, scope: ExpressionScope, path: str) -> bytes | None:
        if not self._checkouts.get("") or step.working_directory:
            return None
        self._files.add(path)
        return scope.sources.files.read(path)

    def _action_file(self, step: PlannedStep, scope: ExpressionScope, around: Surroundings) -> str | None:
        """The action's file, when it is in this repository and can be followed."""
        local = step.uses.startswith("./")
        folders = self._local_folders(step.uses) if local else home_paths(step.uses, scope)
        paths = (posixpath.normpath(f"./{one}/action.{suffix}") for one in folders for suffix in ("yml", "yaml"))
        path = next((path for path in paths if scope.sources.document(path) is not None), None)
        if path is None or (path in around.actions and not local):
            if local and folders:
                self._give_up(scope, step.line, f"the action {quoted(step.uses)} is missing or unreadable")
            return None
        self._files.add(path)
        if path in around.actions or len(around.actions) >= MAX_ACTION_DEPTH:
            self._give_up(scope, step.line, f"actions use each other in a loop, or more than {MAX_ACTION_DEPTH} deep")
            return None
        return path

    def _local_folders(self, uses: str) -> list[str]:
        """Where in this repository the action may be. It is empty when the action is in another one's checkout."""
        folder = posixpath.normpath(uses)
        for checkout, is_home in self._checkouts.items():
            if checkout and f"{folder}/".startswith(f"{checkout}/"):
                return [folder[len(checkout) + 1 :]] if is_home else []
        # A script or an action may have made the checkout.
        before, found, after = folder.partition("/.github/")
        return [folder, f".github/{after}"] if found and before else [folder]

    def _inline(
        self, path: str, action: dict[str, Any], step: PlannedStep, scope: ExpressionScope, around: Surroundings
    ) -> Any:
        folder = posixpath.normpath(posixpath.join(WORKSPACE, posixpath.dirname(path)))
        scope = replace(scope, file=path).having(github=OpenObject(scope.context("github"), action_path=folder))
        scope = scope.evaluating(bound={})
        defaults = {
            name.lower(): scope.text(mapping(one), "default") for name, one in mapping(action.get("inputs")).items()
        }
        inputs = defaults | {name.lower(): value for name, value in step.inputs.items()}
        env = {**step.env, "GITHUB_ACTION_PATH": folder}
        inner = Surroundings(env, step.secrets, caller=step, actions=(*around.actions, path))
        scope = self.walk(mapping(action.get("runs")).get("steps"), scope.having(inputs=inputs), inner)
        return {
            name: to_text(scope.value(mapping(one), "value")) for name, one in mapping(action.get("outputs")).items()
        }


def home_paths(uses: str, scope: ExpressionScope) -> list[str]:
    """For owner/repo/path@ref: the path, if that may be this repository."""
    owner, _, rest = uses.partition("@")[0].partition("/")
    name, _, path = rest.partition("/")
    home = scope.context("github")["repository"]
    return [path] if (path or is_known(home)) and equal(f"{owner}/{name}", home) else []
