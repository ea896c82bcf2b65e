import json
import logging

import pytest

from bot.logs import JsonFormatter, bound, get_logger, keep_secret, redact

LONG_TOKEN = "ghs_12345_eyJhbGciOi-JSUzI1NiJ9.eyJpc3MiOi_IxIn0.c2ln-bmF0_dXJl"


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (f"token {LONG_TOKEN} refused", "token [redacted] refused"),
        ("Bearer eyJhbGciOiJSUzI1NiJ9.eyJpc3MiOiIxIn0.c2ln_bmF0-dXJl", "Bearer [redacted]"),
        ("-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY----- next", "[redacted] next"),
        ("cut -----BEGIN PRIVATE KEY-----\nMIIE", "cut [redacted]"),
        ("postgres://bot:p@ss@db/bot", "postgres://[redacted]@db/bot"),
        ("https://logs.example/1?sig=abc%2F&x=1", "https://logs.example/1[redacted]&x=1"),
        ("Authorization: Basic eC1hY2Nlc3M=", "[redacted]"),
        ("https://host:8443/acme/widgets cc @reviewer", "https://host:8443/acme/widgets cc @reviewer"),
    ],
)
def test_secrets_are_known_by_their_shape(text, left):
    assert redact(text) == left


def test_a_record_is_one_json_line_with_no_secret_in_any_part(caplog):
    keep_secret(['webhook "secret"'])
    caplog.handler.setFormatter(JsonFormatter())
    with bound(delivery="guid"):
        get_logger("bot.test").error("two\nlines", value={"a": LONG_TOKEN}, exc_info=ValueError('webhook "secret"'))
        logging.getLogger("library").warning("sent %s", LONG_TOKEN)
    ours, theirs = map(json.loads, caplog.text.splitlines())
    assert ours.pop("time").endswith("Z")
    assert ours == {
        "level": "error",
        "logger": "bot.test",
        "delivery": "guid",
        "event": "two\nlines",
        "value": "{'a': '[redacted]'}",
        "exception": "ValueError: [redacted]",
    }
    assert (theirs["event"], theirs["delivery"]) == ("sent [redacted]", "guid")


def test_text_that_is_not_unicode_can_still_be_written():
    line = JsonFormatter().format(logging.makeLogRecord({"msg": "sent \udcff"}))
    assert json.loads(line.encode())["event"] == "sent ?"
