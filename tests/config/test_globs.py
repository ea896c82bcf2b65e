from fnmatch import fnmatchcase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wcmatch import glob

from bot.config.globs import PathFilter, PatternError, compile_glob, name_matches

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def joined(parts, separator="", longest=4):
    return st.lists(parts, min_size=1, max_size=longest).map(separator.join)


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        ("*.cu", "a.cu", "src/a.cu"),
        ("**/*.cu", "a.cu", "a.cuh"),
        ("src/**", "src/a/b.c", "src"),
        ("a/**/b", "a/b", "ab"),
        ("a**b", "axxb", "a/b"),
        ("**/*.{cu,cuh}", "x/a.cuh", "x/a.c"),
        ("{**/hip,rocm}/*", "hip/a", "x/rocm/a"),
        ("gfx{900..902}", "gfx901", "gfx903"),
        ("[!a]?", "bé", "ab"),
        ("a[!x]b", "a-b", "a/b"),
        ("[[:digit:]]", "7", "d"),
        ("+(a|b).c", "abba.c", ".c"),
        ("src/!(docs)/**", "src/docs2/a", "src/docs/a"),
        ("**/!(*.test).js", "x/a.js", "x/a.test.js"),
        (r"a\*", "a*", "ab"),
        ("c++/(old)/a|b[", "c++/(old)/a|b[", "c/old/a"),
        ("Docs/*", "Docs/a", "docs/a"),
        ("données/* *", "données/a b", "donnees/a b"),
        ("src/*", "src/a\nb", "src/a\n/b"),
        ("src/*", "src/\udcff", "\udcff"),
        ("src/", "src/a/b", "srcs/a"),
        ("./src/*", "src/a", "x/src/a"),
        ("/src/*", "src/a", "x/src/a"),
    ],
)
def test_glob_syntax(pattern, matching, other):
    assert PathFilter([pattern]).matches(matching)
    assert not PathFilter([pattern]).matches(other)


def test_wildcards_match_names_that_start_with_a_dot():
    assert PathFilter(["src/**"]).matches("src/.ci/run.sh")
    assert PathFilter(["*/*.yml"]).matches(".github/.a.yml")


@pytest.mark.parametrize("patterns", [["cuda/**", "!cuda/docs/**"], ["!cuda/docs/**", "cuda/**"]])
def test_a_negated_glob_only_excludes(patterns):
    paths = ["README.md", "cuda/docs/a.md", "cuda/a.cu"]
    assert list(filter(PathFilter(patterns).matches, paths)) == ["cuda/a.cu"]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("[z-a]", "range"),
        ("{1..999999999}", "256 patterns"),
        ("{a,b}" * 9, "256 patterns"),
        ("{a,b}" * 8 + "x" * 200, "20,000 characters"),
        ("!(a)/" * 17, "groups"),
        ("[" * 33, "brackets"),
        ("a" * 1001, "longer"),
    ],
)
def test_a_glob_that_cannot_compile_says_why(pattern, cause):
    with pytest.raises(PatternError, match=cause):
        compile_glob(pattern)


def test_patterns_that_would_make_a_backtracking_matcher_hang():
    assert not compile_glob("*a" * 100 + "b").matches("a" * 50_000)
    assert not compile_glob("**/a/" * 100 + "b").matches("a/" * 20_000 + "c")
    assert not compile_glob("+(+(a|aa))b").matches("a" * 50_000)
    assert not name_matches("*a" * 100 + "b", "a" * 50_000)


def test_name_patterns_ignore_case_and_cross_slashes():
    assert name_matches("build | *", "Build | py 3.12 / wheels")
    assert name_matches("test [gfx9??] (1)", "Test [gfx942] (1)")
    assert not name_matches("build", "build-docs")


_PIECES = ["a", "b", ".a", "*a", "a*", "?", "[ab]", "[!a]", "{a,bb}", "@(a|ab)", "+(b)"]
_SEGMENT = joined(st.sampled_from(_PIECES), longest=2).filter(lambda segment: "**" not in segment)
_PATH = joined(st.sampled_from(["a", "b", "ab", "ba", "bb", ".a", "aa"]), "/", 3)


@quick
@given(joined(_SEGMENT | st.sampled_from(["*", "**"]), "/", 3), st.lists(_PATH, min_size=10, max_size=10))
def test_globs_agree_with_another_implementation(pattern, paths):
    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.EXTGLOB | glob.FORCEUNIX
    assert compile_glob(pattern).select(paths) == set(glob.globfilter(paths, pattern, flags=flags))


@quick
@given(st.text("ab/*?[]{}()!@+|,.-^\\é\n", max_size=14), st.text("ab/.é", max_size=6))
def test_any_text_compiles_or_is_refused(pattern, path):
    try:
        assert compile_glob(pattern).matches(path) in (True, False)
    except PatternError as error:
        assert str(error)


@quick
@given(st.text(min_size=1, max_size=20).filter(lambda text: "/" not in text))
def test_an_escaped_name_matches_itself(name):
    assert compile_glob("".join("\\" + character for character in name)).matches(name)


@quick
@given(st.text("aB/*?.", max_size=6), st.text("Ab/.", max_size=6))
def test_name_patterns_agree_with_fnmatch(pattern, name):
    assert name_matches(pattern, name) == fnmatchcase(name.lower(), pattern.lower())
