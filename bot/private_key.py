"""The App's private key, in any of the forms that hosts and shells leave it in."""

import base64
import contextlib
import functools
import re

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

_PEM = re.compile(r"-----BEGIN ([A-Z ]+)-----(.*?)-----END \1-----", re.DOTALL)
_ESCAPED_NEWLINE = re.compile(r"\\+[nr]")


@functools.lru_cache(maxsize=8)
def load_private_key(text: str) -> rsa.RSAPrivateKey:
    """Raises ValueError, whose message never holds any of the key. Cached, as checking a key takes tens of ms."""
    try:
        key = serialization.load_der_private_key(_der(text), password=None)
    except _NotAKey:
        raise
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise ValueError("is damaged: copy the whole .pem file again") from None
    if not isinstance(key, rsa.RSAPrivateKey):
        raise ValueError("is not an RSA key: use the .pem file that GitHub generated for the App")
    _sign_once(key)
    return key


class _NotAKey(ValueError):
    pass


def _der(text: str) -> bytes:
    match = _PEM.search(_unwrap(text))
    if match is None:
        raise _NotAKey("is not a PEM key: it needs both its BEGIN and END lines, as they are or in base64")
    kind, body = match.groups()
    if "ENCRYPTED" in kind or "ENCRYPTED" in body:
        raise _NotAKey("has a passphrase: use the .pem file as GitHub generated it")
    if kind not in ("RSA PRIVATE KEY", "PRIVATE KEY"):
        raise _NotAKey(f"is of the wrong kind ({kind.lower()}): use the .pem file that GitHub generated for the App")
    return base64.b64decode(body)


def _unwrap(text: str) -> str:
    """Undo escaped newlines and an outer layer of base64. The decoder skips quotes and white space."""
    text = _ESCAPED_NEWLINE.sub("\n", text)
    if "-----BEGIN" not in text:
        with contextlib.suppress(ValueError):
            return _ESCAPED_NEWLINE.sub("\n", base64.b64decode(text + "==").decode())
    return text


def _sign_once(key: rsa.RSAPrivateKey) -> None:
    """A key that cannot sign should stop the start, rather than fail the first event."""
    try:
        key.sign(b"test", padding.PKCS1v15(), hashes.SHA256())
    except (ValueError, UnsupportedAlgorithm):
        raise ValueError("cannot make an RS256 signature: generate a new key in the App's settings") from None
