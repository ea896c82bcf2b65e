import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.env_file import check_writable, read_env_file, save_env_file
from bot.errors import UserError


def test_saving_keeps_the_other_lines_and_makes_the_file_private(tmp_path):
    path = tmp_path / ".env"
    path.write_text('# ours\nexport GITHUB_APP_ID=\nNOTE="two\nlines"\nPORT=8080 # behind the proxy')
    path.chmod(0o644)
    save_env_file(path, {"GITHUB_APP_ID": "7"})
    assert path.read_text() == '# ours\nNOTE="two\nlines"\nPORT=8080 # behind the proxy\nGITHUB_APP_ID=7\n'
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(tmp_path.iterdir()) == [path]


def test_a_link_stays_a_link(tmp_path):
    (tmp_path / ".env").symlink_to("secrets")
    save_env_file(tmp_path / ".env", {"A": "1"})
    assert (tmp_path / "secrets").read_text() == "A=1\n"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text("ab'\"\\$#{} \n=é"))
def test_any_value_reads_back(tmp_path_factory, value):
    path = tmp_path_factory.getbasetemp() / "round-trip.env"
    save_env_file(path, {"SECRET": value, "AFTER": "it's"})
    assert read_env_file(path) == {"SECRET": value, "AFTER": "it's"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            b"A=1\n\nKEY=-----BEGIN RSA PRIVATE KEY-----\nhunter2\n-----END RSA PRIVATE KEY-----\n",
            r"\.env:5: .* quotes",
        ),
        (b'A=1\n\nKEY="hunter2\n', r"\.env:3: "),
        (b"A=\xff", "not UTF-8"),
        (b"#" * (1 << 20) + b"\n", "over 1 MiB"),
    ],
    ids=["unquoted key", "open quote", "encoding", "size"],
)
def test_a_broken_file_is_refused_without_quoting_it(tmp_path, content, cause):
    (tmp_path / ".env").write_bytes(content)
    with pytest.raises(UserError, match=cause) as caught:
        read_env_file(tmp_path / ".env")
    assert "hunter2" not in str(caught.value)


def test_a_place_that_cannot_hold_the_file(tmp_path):
    (tmp_path / ".env").mkdir()
    assert read_env_file(tmp_path / ".env") == {}
    with pytest.raises(UserError, match="not a file"):
        check_writable(tmp_path / ".env")
    with pytest.raises(UserError, match="cannot be written"):
        check_writable(tmp_path / "absent" / ".env")
