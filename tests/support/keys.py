"""A throwaway RSA key, made once a run."""

import functools

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

PKCS1 = serialization.PrivateFormat.TraditionalOpenSSL


@functools.cache
def spare_key():
    return rsa.generate_private_key(65537, 2048)


def pem_of(key, form=PKCS1, encryption=None):
    return key.private_bytes(serialization.Encoding.PEM, form, encryption or serialization.NoEncryption()).decode()
