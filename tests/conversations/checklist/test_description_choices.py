"""Boxes that need no tick, and authors who need no description."""

import pytest

PLAIN = {"src/a.py": "x = 1\n"}
RULES = "description: {checklist: true, pick_one: 'Kind*', optional_boxes: '(optional)*'}"


@pytest.mark.parametrize("heading", ["## {}", "**{}**", "{}:"])
async def test_one_tick_is_enough_in_a_pick_one_group_and_none_in_an_optional_box(repo, heading):
    kind = f"{heading.format('Kind (pick one)')}\n- [ ] Fix\n- [ ] Feature\n\n"
    steps = f"{heading.format('Steps')}\n- [ ] Tested\n- [ ] (Optional) Docs\n"
    await repo.commit({".github/pull_request_template.md": kind + steps})
    await repo.configure(RULES)
    pr = await repo.open_pr(PLAIN, body=kind + steps)
    assert "1 of its boxes is not ticked; no box is ticked under Kind" in pr.item("description").text
    fix, tested = kind.replace("[ ] Fix", "[x] Fix"), steps.replace("[ ] Tested", "[x] Tested")
    for body, problem in {
        tested: "no box is ticked under Kind",
        fix + steps.replace("Tested", "(Optional) Tested"): "cut short",
    }.items():
        await pr.edit(body=body)
        assert problem in pr.item("description").text
    for body in (fix + tested, fix.replace("- [ ] Feature\n", "") + tested.replace("- [ ] (Optional) Docs\n", "")):
        await pr.edit(body=body)
        assert pr.item("description").state == "passed"


async def test_an_exempt_author_needs_no_test_plan(repo):
    await repo.configure("description: {sections: Test Plan, exempt_authors: 'bumper[bot]'}")
    bump, other = [await repo.open_pr(PLAIN, by=repo.user(login, "write")) for login in ("bumper[bot]", "bumper")]
    assert (bump.item("description").state, other.item("description").state) == ("passed", "open")
    assert "not asked of `bumper[bot]`" in bump.sticky


async def test_the_exceptions_need_the_rule(repo):
    await repo.configure("description: {pick_one: Kind}")
    assert "does nothing without" in (await repo.open_pr(PLAIN)).sticky
