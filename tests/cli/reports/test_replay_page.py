import base64
import hashlib
import re
from dataclasses import replace
from html.parser import HTMLParser

from bot import markdown
from bot.cli.reports.html_report import render_html
from bot.cli.reports.report import Report
from bot.detect.catalogue import load_catalogue
from bot.features.checklist.rules.items import Item, ProofKind
from bot.model.detection import Detection, Evidence, Sibling

MARKUP = '"></script><img src=x onerror=alert(1)>{{ 7 * 7 }}'
DAY = 86400


def report(day, *, text="Change", by_path=(), direct=("rocm",)):
    evidence = (Evidence("rocm", "token", "added in", text, text, 3),)
    detection = Detection(direct, evidence=evidence, siblings=(Sibling(text, text, "cuda", False, text),))
    item = Item("rocm-tests", markdown.code(text), ProofKind.JOBS, True)
    return Report("a" * 40, text, day * DAY, 1, True, detection, (text,), (item,), frozenset(by_path), (text,))


def page_of(*reports, name="widgets"):
    return render_html(name, reports, load_catalogue().backends)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.text += data


def test_commit_text_stays_text_and_the_page_loads_nothing():
    plain, marked = Page(page_of(report(1))), Page(page_of(report(1, text=MARKUP), name=MARKUP))
    assert marked.tags == plain.tags
    assert marked.text.count(MARKUP) == 11
    assert marked.attributes.isdisjoint({"src", "href", "onerror"})


def test_the_policy_allows_the_pages_own_script():
    html = page_of(report(1))
    [script] = re.findall(r"<script>(.*?)</script>", html, re.S)
    assert f"script-src 'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'" in html


def test_counts_are_split_by_period_and_by_what_paths_found():
    html = page_of(report(100), report(101, by_path=["rocm"]), report(0), report(50, direct=()))
    assert "Commits a week" in html
    assert re.findall(r'title="([\d-]+): (\d) found by paths, (\d) missed', html) == [
        ("1969-12-29", "0", "1"),
        ("1970-04-06", "1", "1"),
    ]


def test_a_history_without_backends_still_gives_a_page():
    assert "No backend is affected." in page_of(report(1, direct=()))


def test_every_path_and_every_line_of_evidence_is_in_the_commits_row():
    evidence = tuple(Evidence("mps", "token", "added in", f"sign{n}.", "a.mm", n) for n in range(12))
    paths = ("a.mm", "src/" * 80 + "plain.c")
    html = page_of(replace(report(1), detection=Detection(("mps",), evidence=evidence), paths=paths))
    row = Page(html[html.index("<main") : html.index("</main>")]).text
    assert all(words in row for words in (*paths, *(each.subject for each in evidence), "4 more", "Metal (MPS)"))
