import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.config.ids import BUILTIN_BACKENDS
from bot.config.load import ConfigError, parse_config
from bot.config.model import Config
from bot.config.yaml_file import load_yaml
from bot.detect.catalogue import load_catalogue

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)

CLEAN = """\
gate: required
dry_run: true
backends:
  rocm:
    label: "módulo: rocm"
    owners: ["@acme/rocm"]
  cuda: {label: false}
builtin_items: [compiled-out]
checklist:
  - id: release
    when: {backends: [rocm]}
    workflow: release.yml
"""


def problems(text):
    with pytest.raises(ConfigError) as caught:
        parse_config(text.encode())
    return [(problem.line, problem.message) for problem in caught.value.problems]


def test_a_clean_file():
    config = parse_config(CLEAN.encode())
    assert (config.gate, config.dry_run, config.builtin_items) == ("required", True, ("compiled-out",))
    assert (config.backends["rocm"].label, config.backends["cuda"].label) == ("módulo: rocm", False)
    assert config.checklist[0].when.backends == ("rocm",)


@pytest.mark.parametrize(
    "saved",
    [
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")),
        *(CLEAN.replace("\n", ending).encode() for ending in ("\r\n", "\r", "\r\r\n", "  \n")),
        CLEAN.replace(" ", "\xa0").encode(),
        f"---\n{CLEAN}---\n".encode(),
        f"```yaml\n{CLEAN}```\n".encode(),
    ],
    ids=range(13),
)
def test_files_as_editors_save_them(saved):
    assert parse_config(saved) == parse_config(CLEAN.encode())


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("gate: required", "Gate: REQUIRED"),
        ("dry_run: true", "dry-run: Yes"),
        ("dry_run: true", 'dryRun: "on"'),
        ("  rocm:", "  ROCm:"),
        ("[rocm]", "ROCM"),
        ('["@acme/rocm"]', "acme/rocm"),
        ("label: false", "label: no"),
        ("[compiled-out]", "Compiled_Out"),
        ("id: release", "id: Release"),
        ("  - id", "    id"),
        ("release.yml", ".github/workflows/release.yml"),
        ("checklist:", "commands:\nignore_paths:\nci: {}\nmerge: []\nchecklist:"),
    ],
)
def test_spellings_that_people_type(clean, typed):
    assert clean in CLEAN
    assert parse_config(CLEAN.replace(clean, typed).encode()) == parse_config(CLEAN.encode())


@pytest.mark.parametrize("text", ["", "\n", "# nothing yet\n", "---\n", "{}", "\ufeff", "backends:\nchecklist:\n"])
def test_an_empty_file_is_the_defaults(text):
    assert parse_config(text.encode()) == Config()


def test_numbers_stay_as_written_where_text_is_meant():
    item = parse_config(
        b"checklist: {id: 7, text: 1.50, workflow: a.yml, archs: {sm_90: 9.0},"
        b" inputs: {python: 3.10, mode: 010, answer: no, big: 1e3, count: 2, fast: true}}"
    ).checklist[0]
    assert (item.id, item.text, item.archs) == ("7", "1.50", {"sm_90": "9.0"})
    assert item.inputs == {"python": "3.10", "mode": "010", "answer": "no", "big": "1e3", "count": 2, "fast": True}


def test_label_true_means_the_default_label():
    assert parse_config(b"backends: {rocm: {label: true}}").backends["rocm"].label is None


def test_anchors_and_merge_keys():
    config = parse_config(b"backends:\n  rocm: &gpu {owners: a, label: x}\n  cuda: {label: y, <<: *gpu}")
    assert (config.backends["cuda"].owners, config.backends["cuda"].label) == (("@a",), "y")


def test_a_backend_of_the_repositorys_own():
    config = parse_config(
        b"backends: {my_npu: {words: mynpu*}}\nchecklist: {id: my-npu-tests, when: {backends: My-NPU}}"
    )
    assert (config.checklist[0].id, config.checklist[0].when.backends) == ("my_npu-tests", ("my_npu",))


def test_the_built_in_ids_are_the_catalogues():
    assert tuple(load_catalogue().with_learned(("openmp",)).backends) == BUILTIN_BACKENDS


ITEM = "checklist:\n- id: mine\n  text: Mine\n"


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("labels: true\ngaet: required", 2, 'unknown key "gaet"; did you mean "gate"?'),
        ("backends:\n  rocm:\n    lable: x", 3, 'did you mean "label"?'),
        ("description:\n  zzz: 1", 2, "use sections, checklist, pick_one"),
        ("\ngate: requird", 2, 'did you mean "required"?'),
        ("comment: maybe", 1, "takes true, false or always"),
        ("labels: [a]", 1, "not a list"),
        ("checklist:\n" + "- id: tests\n" * 201, 1, "at most 200 entries"),
        ("max_commits: many", 1, "takes a whole number"),
        ("max_commits: 0", 1, "greater than or equal to 1"),
        ("just words", 1, "the file takes keys with values"),
        ("gate: required\nlabels: true\ngate: advisory", 3, 'duplicate key "gate"; it is also on line 1'),
        ("dry_run: true\nDry-Run: false", 2, "duplicate key"),
        ("backends:\n  rocm:\n  ROCM:", 3, "duplicate key"),
        ("gate: required\n---\nlabels: false", 3, "second document"),
        ("backends:\n\trocm: {}", 2, "spaces, not tabs"),
        ("ignore_paths:\n- **/a", 2, "put quotes"),
        ("ignore_paths:\n- a\n- !b/c", 3, "put quotes"),
        ("commands:\n  waivers: [@acme/a]", 2, "put quotes"),
        ("backends:\n  rocm:\n    label: module: rocm", 3, "put quotes"),
        ("labels: true\nignore_paths: [a, b\ngate: required\n\n\nci: {}", 2, "not valid YAML"),
        ("gate: !!python/object/apply:os.system [exit]", 1, "takes advisory or required"),
        ("\ngate: \x07", 2, "U+0007"),
        ("ignore_paths:\n- a\n- '[z-a]'", 3, "does not compile"),
        ("ci:\n  flaky:\n    matches: (a", 3, "does not compile"),
        ("ci:\n  flaky:\n    matches: (?=a)", 3, "RE2"),
        ("ignore_paths: '!docs/**'", 1, "only excludes"),
        ("backends:\n  rocm:\n    owners: [a b]", 3, "neither an account nor a team"),
        ("backends:\n  rocm:\n    label: " + "x" * 51, 3, "at most 50"),
        ("backends:\n  rocm:\n    words: a*b", 3, "only at its end"),
        ("backends:\n  rocm:\n    paths: '!old/**'", 3, 'use "ignore_paths"'),
        ("arch_labels:\n  gfx900:", 2, "needs a value"),
        ("commands:\n  aliases: a b", 2, "not a handle"),
        ("backends:\n  rcom: {label: x}", 2, 'unknown backend "rcom"; did you mean "rocm"?'),
        ("backends:\n  hip: {label: x}", 2, 'did you mean "rocm"?'),
        ("builtin_items:\n- tests\n- relase", 3, 'did you mean "release"?'),
        ("merge:\n  rules:\n  - backends: cdua", 3, 'did you mean "cuda"?'),
        ("checklist:\n- text: Mine", 2, '"id" is missing'),
        ("checklist:\n- di: mine", 2, 'unknown key "di"'),
        ("checklist:\n- id: a b", 2, "not an id"),
        ("checklist:\n- id: mine", 2, 'needs "text"'),
        (ITEM + "- id: MINE\n  text: Again", 4, "duplicate item id"),
        ("description: {checklist: true}\nchecklist: {id: description, text: x}", 2, "belongs to"),
        (ITEM + "  when:\n    backends:\n    - rocm\n    - vulcan", 7, 'did you mean "vulkan"?'),
        (ITEM + "  checks: a\n  approval: b", 5, "one kind of proof"),
        (ITEM + "  inputs: {a: 1}", 4, '"inputs" needs "workflow"'),
        (ITEM + "  archs: {a: b}", 4, '"archs" needs "workflow"'),
        (ITEM + "  then: {workflow: a.yml}", 4, '"then" needs "workflow"'),
        (ITEM + "  workflow: ../../a.yml", 4, "not the name of a file"),
        (ITEM + "  ciflow: a..b", 4, "ciflow label and tag"),
        (ITEM + "  workflow: a.yml\n  inputs:\n    a: ''", 6, "is empty"),
        (ITEM + "  workflow: a.yml\n  inputs:\n    a: {arch}", 6, "put quotes"),
        (ITEM + "  workflow: a.yml\n  inputs:\n    a: '{archs}'", 6, 'did you mean "{arch}"?'),
        (ITEM + "  checks: 'build {sha}'", 4, 'unknown placeholder "{sha}"'),
    ],
)
def test_an_error_gives_its_line_and_the_way_out(text, line, words):
    [(found_line, message)] = problems(text)
    assert words in message
    assert found_line == line


def test_braces_in_code_are_not_placeholders():
    assert parse_config(b"checklist: {id: a, text: 'Run `make {target}` in ${HOME} for {arch}'}").checklist


def test_every_error_is_reported_in_order_and_the_first_names_the_file():
    assert [line for line, _ in problems("ignore_paths: '[z-a]'\ngaet: 1\nlabels: 7")] == [1, 2, 3]
    with pytest.raises(ConfigError, match=r"^mine\.yml:1: .* \(and 1 more\)$"):
        parse_config(b"a: 1\nb: 2", "mine.yml")


def _alias_bomb():
    return "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 20))


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (_alias_bomb(), 6, "50,000 values"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 30}]", 2, "2,000,000 characters"),
        ("a: &a [*a]", 1, "alias of nothing"),
        ("\na: " + "[" * 100_000, 2, "32 levels"),
        ("a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 99)), 31, "32 levels"),
        ("#234567\n" * 40_000, 32_001, "larger than 256 kB"),
        ("ignore_paths:\n" + "".join(f"- {n}{'x' * 60}{'{a,b}' * 8}\n" for n in range(10, 99)), 13, "patterns expand"),
    ],
    ids=["values", "characters", "cycle", "depth", "depth by aliases", "size", "patterns"],
)
def test_limits(text, line, words):
    [(found_line, message)] = problems(text)
    assert words in message
    assert found_line == line


def _reads_or_explains(data):
    try:
        assert isinstance(parse_config(data), Config)
    except ConfigError as error:
        assert all(problem.line >= 1 and "\n" not in problem.message for problem in error.problems)


_SCHEMA = json.loads((Path(__file__).parents[2] / "docs/backendbot.schema.json").read_text())
_KEYS = st.sampled_from(sorted({key for part in (_SCHEMA, *_SCHEMA["$defs"].values()) for key in part["properties"]}))
_WORDS = st.text("aZ1 -_*{}[!@/.:#é\n", max_size=6)
_SCALARS = st.none() | st.booleans() | st.integers(-(10**9), 10**9) | _WORDS | st.sampled_from(["rocm", "a.yml"])
_VALUES = st.recursive(
    _SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS | _WORDS, inner, max_size=3),
    max_leaves=8,
)


@quick
@given(st.dictionaries(st.sampled_from(sorted(Config.model_fields)), _VALUES, max_size=2))
def test_any_shape_is_read_or_explained(document):
    _reads_or_explains(json.dumps(document).encode())


@quick
@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.binary(max_size=3) | _WORDS.map(str.encode))
def test_any_damage_is_read_or_explained(start, length, inserted):
    data = CLEAN.encode()
    _reads_or_explains(data[:start] + inserted + data[start + length :])


@quick
@given(_VALUES)
def test_the_yaml_reader_reads_json_as_json(value):
    assert load_yaml(json.dumps(value).encode(), "a.yml") == value
