import base64
import contextlib
import json

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.errors import UserError
from bot.private_key import load_private_key
from bot.settings import Settings, has_credentials, load_server_settings, load_settings, read_variables, variable_of
from tests.support.keys import pem_of, spare_key

PEM = pem_of(spare_key())
PKCS8 = serialization.PrivateFormat.PKCS8
GOOD = {"GITHUB_APP_ID": "7", "GITHUB_PRIVATE_KEY": PEM, "GITHUB_WEBHOOK_SECRET": "hunter2-hunter2"}


def refusal(**changes):
    variables = {name: value for name, value in {**GOOD, **changes}.items() if value is not None}
    with pytest.raises(UserError) as caught:
        load_settings(variables)
    message = str(caught.value)
    assert "\n" not in message
    assert "hunter2" not in message
    assert PEM.splitlines()[1] not in message
    return message


@pytest.fixture
def env_file(tmp_path, monkeypatch):
    for field in Settings.model_fields:
        monkeypatch.delenv(variable_of(field), raising=False)
    monkeypatch.delenv("GITHUB_PRIVATE_KEY_PATH", raising=False)
    return tmp_path / ".env"


KEY_FORMS = {
    "as downloaded": PEM,
    "pkcs8": pem_of(spare_key(), PKCS8),
    "crlf": PEM.replace("\n", "\r\n"),
    "literal newlines": PEM.replace("\n", "\\n"),
    "literal crlf": PEM.replace("\n", "\\r\\n"),
    "escaped twice": PEM.replace("\n", "\\\\n"),
    "double quotes": json.dumps(PEM),
    "single quotes": f"'{PEM}'",
    "newlines turned to spaces": PEM.replace("\n", " "),
    "base64": base64.b64encode(PEM.encode()).decode(),
    "wrapped and quoted base64": f'"{base64.encodebytes(PEM.encode()).decode()}"',
}


@pytest.mark.parametrize("form", KEY_FORMS)
def test_a_key_loads_in_every_form_that_hosts_leave_it_in(form):
    loaded = load_settings({**GOOD, "GITHUB_PRIVATE_KEY": KEY_FORMS[form]})
    assert pem_of(load_private_key(loaded.private_key.get_secret_value())) == PEM


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_key_loads_from_a_file(tmp_path, encoding):
    (tmp_path / "app.pem").write_text(PEM, encoding)
    variables = {"GITHUB_APP_ID": "7", "WEBHOOKS": "off", "GITHUB_PRIVATE_KEY_PATH": str(tmp_path / "app.pem")}
    assert load_settings(variables).private_key.get_secret_value() == PEM


PUBLIC = spare_key().public_key().public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.PKCS1).decode()
BAD_KEYS = {
    "is not a PEM key": PEM[:400],
    "is damaged": PEM[:200] + PEM[400:],
    "wrong kind": PUBLIC,
    "not an RSA key": pem_of(ec.generate_private_key(ec.SECP256R1()), PKCS8),
    "has a passphrase": pem_of(spare_key(), encryption=serialization.BestAvailableEncryption(b"x")),
}


@pytest.mark.parametrize("cause", BAD_KEYS)
def test_a_bad_key_stops_the_start_and_says_why(cause):
    message = refusal(GITHUB_PRIVATE_KEY=BAD_KEYS[cause])
    assert message.startswith("GITHUB_PRIVATE_KEY ")
    assert cause in message


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, len(PEM)), st.integers(0, 80), st.text(max_size=20))
def test_a_mangled_key_raises_nothing_but_value_error(start, length, noise):
    with contextlib.suppress(ValueError):
        assert load_private_key(PEM[:start] + noise + PEM[start + length :]).key_size == 2048


def test_every_missing_variable_is_named_at_once():
    message = refusal(GITHUB_APP_ID=None, GITHUB_PRIVATE_KEY=None, GITHUB_WEBHOOK_SECRET=None)
    assert all(f"{name} is not set" in message for name in GOOD)


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("GITHUB_APP_ID", "Iv23hunter2", '"App ID"'),
        ("PORT", "http", "integer"),
        ("PORT", "70000", "65535"),
        ("WORKERS", "-1", "0"),
        ("WRITES_PER_MINUTE", "0", "1"),
        ("SWEEP_SECONDS", "nan", "finite"),
        ("WEBHOOKS", "maybe", "on or off"),
        ("LOG_LEVEL", "loud", "'debug'"),
        ("DATABASE_URL", "mysql://bot:hunter2@db/bot", "postgresql://"),
        ("GITHUB_API_URL", "ghe.example/api/v3", "https://HOST/api/v3"),
        ("GITHUB_API_URL", "https://bot:hunter2@ghe.example", "https://HOST/api/v3"),
        ("GITHUB_API_URL", "https://ghe.example:port", "https://HOST/api/v3"),
        ("GITHUB_API_URL", "https://github.com", "https://api.github.com"),
    ],
)
def test_a_bad_setting_is_named_without_its_value(name, value, advice):
    message = refusal(**{name: value})
    assert message.startswith(f"{name} ")
    assert advice in message


def test_mistakes_with_the_key_path(tmp_path):
    (tmp_path / "empty.pem").touch()
    assert "both set" in refusal(GITHUB_PRIVATE_KEY_PATH="app.pem")
    for path, cause in [
        (tmp_path / "absent.pem", "No such file"),
        ("~no-such-user/app.pem", "No such file"),
        (tmp_path, "directory"),
        (tmp_path / "empty.pem", "not a PEM key"),
        (PEM, "instead of a path"),
    ]:
        message = refusal(GITHUB_PRIVATE_KEY=None, GITHUB_PRIVATE_KEY_PATH=str(path))
        assert "GITHUB_PRIVATE_KEY_PATH" in message
        assert cause in message


def test_secrets_stay_out_of_repr():
    shown = repr(load_settings({**GOOD, "DATABASE_URL": "postgres://bot:hunter2@db/bot"}))
    assert "hunter2" not in shown
    assert "BEGIN" not in shown


def test_polling_without_a_secret_gets_one_that_nobody_knows():
    variables = {"GITHUB_APP_ID": "7", "GITHUB_PRIVATE_KEY": PEM, "WEBHOOKS": "Off"}
    first, second = load_settings(variables), load_settings(variables)
    assert first.webhook_secret != second.webhook_secret
    assert (first.sweep_interval, load_settings(GOOD).sweep_interval) == (20, 300)


def test_the_environment_overrides_the_env_file(env_file, monkeypatch):
    text = f'export GITHUB_APP_ID=7\nGITHUB_PRIVATE_KEY="{PEM}"\nGITHUB_WEBHOOK_SECRET=a${{b}}\nport=1\nWORKERS=2\n'
    env_file.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    monkeypatch.setenv("WORKERS", "3")
    monkeypatch.setenv("PORT", "")
    loaded = load_settings(read_variables(env_file))
    assert (loaded.app_id, loaded.port, loaded.workers) == (7, 1, 3)
    assert loaded.webhook_secret.get_secret_value() == "a${b}"


def test_half_a_set_of_credentials_is_not_a_fresh_start(env_file):
    env_file.write_text("GITHUB_APP_ID=\nPORT=8080\n")
    assert not has_credentials(read_variables(env_file))
    assert load_server_settings(read_variables(env_file)).port == 8080
    assert has_credentials({"GITHUB_APP_ID": "7"})


def test_constructed_settings_ignore_the_environment(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://production")
    assert Settings(app_id=1, private_key=PEM, webhook_secret="s").database_url.startswith("sqlite")
