"""The optional API key."""

import hashlib
import hmac

from polyfitd.refusal import Refusal


class Key:
    def __init__(self, key: str) -> None:
        self._digest = hashlib.sha256(key.encode()).digest()  # comparing digests hides the length of the key too

    def require(self, authorization: bytes) -> None:
        scheme, _, token = authorization.partition(b" ")
        is_right = hmac.compare_digest(hashlib.sha256(token.strip()).digest(), self._digest)
        if not (is_right and scheme.lower() == b"bearer"):
            raise Refusal("unauthorized", "The API key is missing or wrong. Send `Authorization: Bearer <key>`.")
