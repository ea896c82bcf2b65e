"""The outputs of the two common actions that filter a change by its paths."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bot.config.globs import PatternError, compile_glob
from bot.config.problems import ConfigError
from bot.workflows.documents import action_name, load_document
from bot.workflows.expressions.values import (
    UNKNOWN,
    OpenObject,
    is_known,
    or_unknown,
    to_text,
)
from bot.workflows.planned import PlannedStep
from bot.workflows.planning.scope import ExpressionScope


@dataclass(slots=True)
class ChangeFilters:
    # None when the files are unknown.
    changed: tuple[str, ...] | None
    # The globs of one filter that is taken to match, to find out which jobs it holds back.
    lifted: tuple[str, ...] = ()
    # The globs of each filter that did not match.
    missed: dict[tuple[str, ...], None] = field(default_factory=dict)

    def outputs(self, step: PlannedStep, scope: ExpressionScope) -> Any:
        """UNKNOWN for any other step."""
        action = action_name(step.uses)
        if self.changed is None:
            return UNKNOWN
        try:
            if action.endswith("/paths-filter"):
                return self._paths_filter(step, scope)
            if action.endswith("/changed-files"):
                return self._changed_files(step, scope)
        except (PatternError, ConfigError) as error:
            scope.report(step.line, f"the step's path filters cannot be used: {error}")
        return UNKNOWN

    def _paths_filter(self, step: PlannedStep, scope: ExpressionScope) -> Any:
        written, quantifier = step.inputs.get("filters", ""), step.inputs.get("predicate-quantifier", "some")
        if not is_known(written) or quantifier not in ("some", "every") or "working-directory" in step.inputs:
            return UNKNOWN
        if "\n" in written or ":" in written:
            filters = load_document(written.encode(errors="replace"), "filters")
        else:
            filters = scope.sources.document(written.removeprefix("./")) or {}
        answers = {}
        for name, rules in filters.items():
            globs, any_status = _rules(rules)
            matched = self._matches(globs, scope, step.line, quantifier)
            # A rule such as `added: src/**` also depends on how the file changed, which is not known.
            answers[name] = None if matched and not any_status else matched
        outputs = OpenObject({name: to_text(or_unknown(answer)) for name, answer in answers.items()})
        if answers and None not in answers.values() and "changes" not in outputs:
            outputs["changes"] = "[" + ",".join(f'"{name}"' for name in answers if answers[name]) + "]"
        return outputs

    def _changed_files(self, step: PlannedStep, scope: ExpressionScope) -> Any:
        inputs = step.inputs
        understood = {"files", "files_ignore", "files_yaml"}
        if any(key not in understood and key.startswith(("files", "path", "since")) for key in inputs):
            return UNKNOWN
        if not all(is_known(inputs.get(key, "")) for key in understood):
            return UNKNOWN
        groups = {"": _lines(inputs, "files") + [f"!{glob.lstrip('!')}" for glob in _lines(inputs, "files_ignore")]}
        if "files_yaml" in inputs:
            document = load_document(inputs["files_yaml"].encode(errors="replace"), "files_yaml")
            groups = {f"{name}_": list(_rules(rules)[0]) for name, rules in document.items()}
        outputs = OpenObject()
        for prefix, globs in groups.items():
            # The action takes a folder's name to mean everything in it.
            folders = [f"{glob.rstrip('/')}/**" for glob in globs if "*" not in glob]
            answer = to_text(or_unknown(self._matches((*globs, *folders), scope, step.line, "unless excluded")))
            outputs.update({f"{prefix}any_changed": answer, f"{prefix}any_modified": answer})
        return outputs

    def _matches(self, globs: tuple[str, ...], scope: ExpressionScope, line: int, quantifier: str) -> bool | None:
        changed = self.changed or ()
        if globs == self.lifted:
            return True
        if not scope.affords(len(globs) * (1 + len(changed) // 10), line):
            return None
        matched = any(_path_fits(globs, path, quantifier) for path in changed)
        if not matched:
            self.missed[globs] = None
        return matched


def _path_fits(globs: Sequence[str], path: str, quantifier: str) -> bool:
    def fits(glob: str) -> bool:
        negated = glob.startswith("!") and not glob.startswith("!(")
        # These actions let ** cross folders also when more text follows it, as in **.cu.
        pattern = glob[negated:].removeprefix("./").replace("**.", "**/*.")
        return compile_glob(pattern).matches(path) != negated

    if quantifier != "unless excluded":
        return (all if quantifier == "every" else any)(map(fits, globs))
    wanted = [glob for glob in globs if not glob.startswith("!")]
    return (not wanted or any(map(fits, wanted))) and all(fits(glob) for glob in globs if glob.startswith("!"))


def _lines(inputs: Mapping[str, str], key: str) -> list[str]:
    return [line for line in map(str.strip, inputs.get(key, "").splitlines()) if line and not line.startswith("#")]


def _rules(rules: Any) -> tuple[tuple[str, ...], bool]:
    """The globs, and whether they all hold for a file however it changed."""
    if isinstance(rules, str):
        return (rules,), True
    nested = [
        _rules(rule)
        for rule in (rules.values() if isinstance(rules, dict) else rules if isinstance(rules, list) else ())
    ]
    any_status = not isinstance(rules, dict) or all("modified" in status for status in rules)
    return tuple(glob for globs, _ in nested for glob in globs), any_status and all(plain for _, plain in nested)
