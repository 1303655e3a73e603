"""Turns each input into a signed message, and each reply into an output.

No job file can compute an HMAC, so this program stands between myhill and the
system. For a real one, `vault.exchange` would write to a socket and read from it.
"""

import hmac
import sys

from vault import KEY, Vault

OUTPUTS = {b"C": "challenge", b"W": "welcome", b"S": "secret", b"D": "denied"}

vault, challenge = Vault(), b""
for line in sys.stdin:
    name = line.strip()
    if name == "reset":
        vault, challenge = Vault(), b""
        print("ok", flush=True)
        continue
    messages = {
        "hello": b"H",
        "prove": b"P" + hmac.digest(KEY, challenge, "sha256"),
        "forge": b"P" + hmac.digest(b"another key", challenge, "sha256"),
        "read": b"R",
    }
    reply = vault.exchange(messages[name])
    if reply.startswith(b"C"):
        challenge = reply[1:]
    # The random part stays here, so that the same word always gets the same outputs.
    print(OUTPUTS[reply[:1]], flush=True)
