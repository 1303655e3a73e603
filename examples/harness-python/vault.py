"""The system: a vault that opens to whoever signs its random challenge."""

import hmac
import os

KEY = b"an example key"


class Vault:
    def __init__(self) -> None:
        self.challenge = b""
        self.unlocked = False

    def exchange(self, message: bytes) -> bytes:
        kind, body = message[:1], message[1:]
        if kind == b"H":
            self.challenge, self.unlocked = os.urandom(16), False
            return b"C" + self.challenge
        if kind == b"P" and self.challenge:
            proof = hmac.digest(KEY, self.challenge, "sha256")
            self.challenge, self.unlocked = b"", hmac.compare_digest(body, proof)
            return b"W" if self.unlocked else b"D"
        if kind == b"R" and self.unlocked:
            return b"S" + os.urandom(8)
        return b"D"
