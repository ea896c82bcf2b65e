"""The schema, the examples and the manual stay true to the models."""

import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from bot.config.load import parse_config
from bot.config.schema import config_schema
from bot.config.yaml_file import load_yaml

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(config_schema())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_the_committed_schema_is_current():
    committed = json.loads((ROOT / "docs/backendbot.schema.json").read_text())
    assert committed == json.loads(config_schema()), "backendbot check-config --schema > docs/backendbot.schema.json"


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        ("", True),
        ("{commands: , backends: {rocm: }, ignore_paths: a/**, checklist: {id: tests, checks: a}}", True),
        ("gaet: required", False),
        ("gate: sometimes", False),
        ("checklist: [text: a]", False),
        ("backends: {rocm: {lable: a}}", False),
    ],
)
def test_the_schema_accepts_short_forms_and_refuses_mistakes(validator, text, valid):
    assert validator.is_valid(load_yaml(text.encode(), "a.yml")) is valid


@pytest.mark.parametrize("name", ["therock", "fbgemm", "pytorch"])
def test_the_examples_are_valid(validator, name):
    data = (ROOT / f"examples/{name}.yml").read_bytes()
    assert parse_config(data).checklist
    validator.validate(load_yaml(data, name))


def _keys(schema, part, prefix=""):
    for name, described in part["properties"].items():
        references = set(re.findall(r"#/\$defs/(\w+)", json.dumps(described)))
        yield prefix + name
        for reference in references:
            yield from _keys(schema, schema["$defs"][reference], f"{prefix}{name}.")


def _documented_keys(page):
    """A table's keys belong to the section that the heading above it names."""
    prefix = ""
    for line in page.splitlines():
        if line.startswith("## "):
            prefix = line.strip("# `") + "." if "`" in line else ""
        elif row := re.match(r"\| `([a-z_.]+)` \|", line):
            yield prefix + row[1]


def test_the_manual_has_every_key_and_no_other():
    schema = json.loads(config_schema())
    assert set(_documented_keys((ROOT / "docs/configuration.md").read_text())) == set(_keys(schema, schema))


@pytest.mark.parametrize("page", ["configuration.md", "migrating.md"])
def test_the_manuals_samples_are_valid(page):
    samples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert samples
    for sample in samples:
        parse_config(sample.encode(), page)
