"""The tool's RSA keys: parsed once, and sealed for storage."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any, Self

import jwt
from cryptography.fernet import Fernet
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm
from pylti1p3.registration import Registration


class SigningKey:
    """A private key, named by its RFC 7638 thumbprint."""

    def __init__(self, private_key: rsa.RSAPrivateKey) -> None:
        self._private_key = private_key

    @classmethod
    def generate(cls) -> Self:
        return cls(rsa.generate_private_key(public_exponent=65537, key_size=2048))

    @cached_property
    def jwk(self) -> dict[str, Any]:
        """The public half, with the ``alg`` and ``use`` that Canvas requires."""
        pem = self._private_key.public_key().public_bytes(
            serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
        )
        return dict(Registration.get_jwk(pem.decode()))

    @property
    def kid(self) -> str:
        return self.jwk["kid"]

    @property
    def pem(self) -> bytes:
        return self._private_key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )

    @cached_property
    def _signer(self) -> jwt.PyJWK:
        return jwt.PyJWK(RSAAlgorithm.to_jwk(self._private_key, as_dict=True), "RS256")

    def sign(self, claims: Mapping[str, Any]) -> str:
        return jwt.encode(dict(claims), self._signer, algorithm="RS256", headers={"kid": self.kid})

    def seal(self, vault: Fernet) -> bytes:
        return vault.encrypt(self.pem)


@lru_cache(maxsize=16)
def unseal(sealed: bytes, vault: Fernet) -> SigningKey:
    # Fernet has authenticated these bytes, so the slow check of the primes adds nothing.
    key = serialization.load_pem_private_key(vault.decrypt(sealed), None, unsafe_skip_rsa_key_validation=True)
    assert isinstance(key, rsa.RSAPrivateKey)
    return SigningKey(key)
