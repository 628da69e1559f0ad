"""The sampling rule that the server and every client share."""

import hashlib


def sampled(request_id: str, rate: float) -> bool:
    """Say whether a request is in the sample at `rate`, a share from 0 to 1 rounded to millionths.

    The rule is nested: a request sampled at one rate is sampled at every higher one.
    """
    digest = hashlib.md5(request_id.encode("utf-8", "replace"), usedforsecurity=False).digest()
    high, low = divmod(int.from_bytes(digest, "big") % 1_000_000, 100)
    return low * 10_000 + high < round(rate * 1_000_000, 0)
