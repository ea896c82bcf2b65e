import pytest

from bot.config.load import CONFIG_PATH
from bot.config.model import Config
from bot.config.policy import load_policy
from bot.config.yaml_file import MAX_YAML_BYTES
from bot.detect.catalogue import load_catalogue
from bot.features.checklist.rules.assessment import assess
from bot.model.change import Change, FileChange
from bot.model.detection import Detection

OTHER_BOTS = {
    ".github/labeler.yml": "gpu: aten/cuda/**",
    ".github/other-labeler.yml": "other: aten/**",
    ".github/nitpicks.yml": "- {markdown: Careful, pathFilter: aten/**}",
    ".github/pytorch-probot.yml": "ciflow_push_tags: [ciflow/rocm]\ntracking_issue: 7\nmergebot: true\n"
    "labeler_config: other-labeler.yml\nlabel_to_label_config: label_to_label.yml",
    ".github/label_to_label.yml": "- {any: [a, b], then: c}",
}


def reader(files):
    async def read(path):
        return files[path].encode() if path in files else None

    return read


async def policy_of(config, **changed):
    return await load_policy(reader({**OTHER_BOTS, CONFIG_PATH: config, **changed}))


async def test_other_bots_files_are_not_read_until_their_key_is_on():
    policy = await policy_of("")
    assert policy.files == (CONFIG_PATH,)
    assert (policy.labeler.labels, policy.nitpicks, policy.probot, policy.label_rules.rules) == ((), (), None, ())


async def test_moving_a_file_out_of_a_watched_folder_still_labels_and_nitpicks():
    change = Change((FileChange("misc/x.cpp", "renamed", old_path="aten/cuda/x.cpp"),))
    found = assess(change, Detection(), await policy_of("{labeler: true, nitpicks: true}"), load_catalogue())
    assert found.labels == ("gpu",)
    assert [(item.id, item.kind, item.required) for item in found.items] == [("nit-careful", "manual", False)]


async def test_the_probot_file_names_the_labeler_and_the_label_rules():
    policy = await policy_of("{labeler: true, pytorch_probot: true}")
    assert (policy.probot.ciflow_push_tags, policy.probot.tracking_issue) == (("ciflow/rocm",), 7)
    assert policy.labeler.labels == ("other",)
    assert [(rule.any, rule.then) for rule in policy.label_rules.rules] == [(("a", "b"), ("c",))]


async def test_the_probot_file_cannot_name_a_file_outside_its_folder():
    policy = await policy_of("pytorch_probot: true", **{".github/pytorch-probot.yml": "labeler_config: ../../x"})
    assert "not the name of a file in .github" in policy.problems[0].message


async def test_a_broken_labeler_file_is_reported_and_the_config_stands():
    policy = await policy_of("{labeler: true, max_commits: 5}", **{".github/labeler.yml": "a: b\na: c"})
    assert [(problem.file, problem.line) for problem in policy.problems] == [(".github/labeler.yml", 2)]
    assert (policy.config.max_commits, policy.labeler.labels) == (5, ())


async def test_the_organisation_supplies_the_config_only_where_there_is_none():
    organisation = reader({CONFIG_PATH: "{gate: required, labeler: true}", ".github/labeler.yml": "shared: '*'"})
    inherited = await load_policy(reader({}), organisation)
    assert (inherited.config.gate, inherited.inherited, inherited.labeler.labels) == ("required", True, ("shared",))
    assert (await load_policy(reader(OTHER_BOTS), organisation)).labeler.labels == ("gpu",)
    assert (await load_policy(reader({CONFIG_PATH: ""}), organisation)).config == Config()


@pytest.mark.parametrize(
    "fault", ["gaet: 1", "ignore_paths: [a", "\tci: {}", "max_commits: 1\nmax_commits: 2", "#" * 300_000], ids=range(5)
)
async def test_a_broken_config_keeps_its_switches_and_nothing_else(fault):
    switches = 'Gate: "required"  # strict\ndry-run: yes\nlabels: false\ncomment: always\nmerge: {enabled: true}\n'
    policy = await policy_of(switches + fault)
    assert policy.problems
    assert policy.config == Config(gate="required", dry_run=True, labels=False, comment="always")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("gate: requird", Config(gate="required")),
        ("dry_run: ture", Config(dry_run=True)),
        ("gate: required\ngate: advisory", Config(gate="required")),
        ("{gate: required, nonsense: 1}", Config(gate="required")),
        ("gate: advisory\nnonsense: 1", Config()),
        ("gate:\nnonsense: 1", Config()),
        ("- a list", Config()),
    ],
)
async def test_a_switch_that_cannot_be_read_takes_the_cautious_value(text, expected):
    policy = await policy_of(text)
    assert policy.problems
    assert policy.config == expected


@pytest.mark.parametrize(
    ("text", "gate"),
    [
        ("gaet: required", "required"),
        ("gat: strict", "required"),
        ("mode: 'required'  # strict", "required"),
        ("gate required", "required"),
        ("gate:required", "required"),
        ("gate = required", "required"),
        ("labels: true\n  gate: required", "required"),
        ("gate: advisory\nci:\n  gate: required", "required"),
        ("arch_labels:\n  gfx942: mi300\n  gate: required", "required"),
        ("merge: {gate: required}", "required"),
        ("gate:\n  required\n{", "required"),
        pytest.param("#" * MAX_YAML_BYTES + "\n", "required", id="too large"),
        ("gaet: advisory", "advisory"),
        ("# gate: required\nnonsense: 1", "advisory"),
        ("checklist:\n  - required: true\n    stage: release\n    tag: v1", "advisory"),
        ("gate: advisory\nchecklist:\n  - txt: A test is required", "advisory"),
    ],
)
async def test_a_broken_config_that_may_ask_for_a_gate_gets_one(text, gate):
    policy = await policy_of(text)
    assert policy.problems
    assert policy.config.gate == gate
