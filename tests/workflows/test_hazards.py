import json

import pytest

from bot.workflows.events import Event
from bot.workflows.hazards.consequences import Consequences
from tests.support.planning import planner

DISPATCH = Event("workflow_dispatch", ref="refs/heads/fix")
SECRET = "${{ secrets.%s }}"


def outcome(job, others=None, **more):
    text = json.dumps({"name": "CI", "on": "workflow_dispatch", "jobs": {"a": {"runs-on": "ubuntu-24.04", **job}}})
    return Consequences(planner(others, ci=text, **more)).of([DISPATCH], only="ci.yml")


def hazard(*steps, others=None, **job):
    return outcome({"steps": list(steps), **job}, others).hazard


@pytest.mark.parametrize(
    "script",
    [
        "python -m twine upload dist/*",
        "conda run -n build anaconda -t $TOKEN upload a.conda",
        "gh release create v1",
        "docker buildx build --push .",
        "git -C docs push origin gh-pages",
        "aws s3 cp --quiet a.whl s3://wheels/",
        'gsutil -m cp a.whl "$DESTINATION"',
        "rsync -a html/ docs@docs.example:/srv",
        "kubectl apply -f a.yml",
        'curl -sS -X POST "$URL"',
        "gh pr comment 1 --body done",
        "gh api repos/a/b/issues -f title=x",
        "gh workflow run other.yml",
        "bash ../infra/upload_results.sh",
        "make deploy",
        'if [ -n "$SOMETHING" ]; then cargo publish; fi',
        "python - <<EOF\nimport smtplib\nEOF",
        "tox -e release",
        "hatch run docs:deploy",
        "make docker-push",
        "cmake --build b --target upload",
        "$DOCKER push image",
        "docker buildx build -o type=registry .",
        "helm upgrade app chart --version 1",
        'aws s3 cp --acl public-read a.whl "$DESTINATION"',
        'scp a.whl "$DESTINATION"',
        "curl -x localhost:3128 -d a $URL",
        "gh api repos/a/b/issues --field=title=x",
        "find dist -name '*.whl' -exec twine upload {} +",
        "su builder -c 'git push'",
        "report() { gh pr comment 1; }; trap report EXIT",
        "echo 'git push' | bash",
        "cat <<EOF\n$(git push)\nEOF",
        "i=0; while [ $i -lt 3 ]; do [ $i = 2 ] && git push; i=$((i+1)); done",
        "node -e 'fetch(url, {method: \"post\"})'",
    ],
)
def test_a_command_that_reaches_outside_is_a_hazard(script):
    assert hazard({"run": script}).file == ".github/workflows/ci.yml"


@pytest.mark.parametrize(
    "script",
    [
        "pytest tests/test_upload.py",
        "echo 'now run git push'",
        "git stash push",
        "aws s3 cp s3://models/a.bin .",
        'aws s3 sync s3://models "$FOLDER"',
        "rsync -a build/ out/",
        "curl -fsSL https://files.example/a.tar -o a.tar",
        "curl -d '{}' http://127.0.0.1:8000/generate",
        "gh api repos/a/b/pulls/1",
        "cargo publish --dry-run",
        "if false; then git push; fi",
        "twine upload --help",
        "apt-get install curl -d",
        "ninja -C release",
        "cmake --build b --config Release",
        "docker buildx build --cache-from type=local,src=a .",
        "bash ci/build_release.sh",
    ],
)
def test_a_command_that_only_reads_is_harmless(script):
    assert hazard({"run": script}) is None


@pytest.mark.parametrize(
    ("step", "harmful"),
    [
        ({"uses": "actions/upload-artifact@v4"}, False),
        ({"uses": "actions/cache/save@v4"}, False),
        ({"uses": "robinraju/release-downloader@v1"}, False),
        ({"uses": "docker/build-push-action@v6", "with": {"push": "${{ github.ref == 'refs/heads/main' }}"}}, False),
        ({"uses": "docker/build-push-action@v6", "with": {"push": "${{ vars.PUSH }}"}}, True),
        ({"uses": "seemethere/upload-artifact-s3@v5"}, True),
        ({"uses": "pypa/gh-action-pypi-publish@v1"}, True),
        ({"uses": "pypa/gh-action-pypi-publish@v1", "if": "github.event_name == 'release'"}, False),
        ({"uses": "pypa/gh-action-pypi-publish@v1", "if": "vars.RELEASE"}, True),
        ({"uses": "slackapi/slack-github-action@v2", "if": "failure()"}, True),
        ({"uses": "actions/github-script@v7", "with": {"script": "github.rest.issues.createComment({})"}}, True),
        ({"uses": "actions/github-script@v7", "with": {"script": "core.setOutput('a', 1)"}}, False),
        ({"run": "python report.py", "env": {"TOKEN": SECRET % "SLACK_BOT"}}, True),
        ({"run": "python test.py", "env": {"TOKEN": SECRET % "HF_TOKEN"}}, False),
        ({"uses": "./missing"}, True),
        ({"uses": "someone/find-create-or-update-comment@v1"}, True),
        ({"uses": "someone/failed-build-issue-action@v1"}, True),
        ({"uses": "octokit/request-action@v2", "with": {"route": "POST /repos/a/b/issues"}}, True),
        ({"uses": "octokit/request-action@v2", "with": {"route": "GET /repos/a/b/issues"}}, False),
        ({"uses": "docker://alpine", "with": {"args": "git push"}}, True),
        ({"shell": "python", "run": "import subprocess\nsubprocess.run(['git', 'push'])"}, True),
        ({"shell": "pwsh", "run": "if ($ready) { git push }"}, True),
        ({"shell": "pwsh", "run": "$answer = Invoke-RestMethod -Uri $url -Method Post"}, True),
        ({"shell": "pwsh", "run": "$mode = if ($a) { 1 } else { 2 }"}, False),
        ({"shell": "pwsh", "run": "<#\ngit push\n#>\n$help = @'\ngit push\n'@"}, False),
        ({"shell": "cmd", "run": "@for %%f in (*.whl) do twine upload %%f"}, True),
    ],
)
def test_a_step_is_judged_by_its_action_its_inputs_and_its_secrets(step, harmful):
    assert (hazard(step) is not None) is harmful


@pytest.mark.parametrize(
    ("step", "path", "text"),
    [
        ({"run": "node ci/after.js"}, "ci/after.js", "octokit.rest.issues.createComment({})"),
        ({"run": "python -m ci.after"}, "ci/after.py", "requests.post(url)"),
        ({"run": "ci/after"}, "ci/after", "#!/bin/bash -e\ngit push"),
        ({"run": "make"}, "Makefile", ".PHONY: all\nall: site\nsite:\n\tgit push"),
        ({"uses": "./after"}, "after/action.yml", "runs: {using: node20, main: index.js}"),
    ],
)
def test_the_repositorys_other_programs_are_searched_too(step, path, text):
    assert hazard(step, others={path: text})


def test_a_chat_token_that_the_whole_job_has_counts():
    assert "chat" in hazard({"run": "python report.py"}, env={"SLACK_API_TOKEN": SECRET % "BOT"}).message


def test_python_with_a_token_that_can_write_counts():
    step = {"run": "python tidy.py", "env": {"GH_TOKEN": "${{ github.token }}"}}
    assert hazard(step, permissions={"issues": "read"}) is None
    assert "issues" in hazard(step, permissions={"issues": "write"}).message


def test_an_environment_is_a_deployment():
    assert "deploy" in hazard(environment={"name": "production"}).message
    assert hazard(environment="${{ github.event_name == 'push' && 'production' || '' }}") is None


def test_scripts_are_followed_and_the_line_is_named():
    others = {
        "ci/all.sh": "make\npython ci/report.py\n",
        "ci/report.py": "import os\nfrom slack_sdk import WebClient\n",
    }
    found = outcome({"steps": [{"run": "bash ci/all.sh"}]}, others)
    assert (found.hazard.file, found.hazard.line) == ("ci/report.py", 2)
    assert found.files == {".github/workflows/ci.yml", "ci/all.sh", "ci/report.py"}


@pytest.mark.parametrize(
    ("file", "settings", "harmful"),
    [
        ("job", {"with": {"script": "pytest", "upload-artifact": "logs"}, "secrets": "inherit"}, False),
        ("job", {"with": {"script": "twine upload a"}}, True),
        ("job", {"with": {"script": "pytest", "upload-artifact-to-s3": True}}, True),
        ("job", {"with": {"dry-run": False}}, True),
        ("wheels", {"with": {"pre-script": "a.sh"}, "permissions": {"id-token": "write"}}, True),
        ("wheels", {"secrets": {"token": SECRET % "PYPI_TOKEN"}}, True),
        ("publish_docs", {}, True),
        ("matrix", {"with": {"os": "linux"}}, False),
    ],
)
def test_another_repositorys_workflow_is_judged_by_what_it_is_given(file, settings, harmful):
    assert (outcome({"uses": f"x/y/.github/workflows/{file}.yml@v1", **settings}).hazard is not None) is harmful


@pytest.mark.parametrize(
    ("trigger", "condition", "harmful"),
    [
        ("{workflows: [CI]}", "true", True),
        ("{workflows: [Other]}", "true", False),
        ("{workflows: [CI], branches: [main]}", "true", False),
        ("{workflows: [CI]}", "github.event.workflow_run.event == 'push'", False),
    ],
)
def test_a_workflow_that_follows_the_run_counts(trigger, condition, harmful):
    after = f'on: {{workflow_run: {trigger}}}\njobs: {{a: {{if: "{condition}", steps: [{{run: git push}}]}}}}'
    found = outcome({}, after=after)
    assert (found.hazard is not None, found.jobs) == (harmful, 2 if harmful else 1)


def test_an_unreadable_workflow_counts_only_when_it_may_start():
    assert outcome({}, bad="on: [schedule").hazard is None
    assert outcome({}, bad="on: [workflow_run").hazard.file == ".github/workflows/bad.yml"
