"""Who may do what."""

import hmac
import time
from dataclasses import dataclass, field
from hashlib import sha256
from ipaddress import ip_address
from urllib.parse import urlsplit

SESSION_SECONDS = 30 * 86_400


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def _same(given: str, secret: str | None) -> bool:
    """In constant time. Comparing hashes hides the secret's length too."""
    return secret is not None and hmac.compare_digest(
        *(sha256(text.encode(errors="replace")).digest() for text in (given, secret))
    )


def _bearer(authorization: str) -> str:
    scheme, _, token = authorization.strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


@dataclass(frozen=True)
class Access:
    token: str | None = field(default=None, repr=False)
    ingest_token: str | None = field(default=None, repr=False)
    # Made at each start and kept beside the database, for commands run by whoever owns that file.
    owner_key: str | None = field(default=None, repr=False)
    public_url: str | None = None
    loopback: bool = True

    def may_read(self, authorization: str) -> bool:
        given = _bearer(authorization)
        return self.token is None or _same(given, self.token) | _same(given, self.owner_key)

    def may_ingest(self, authorization: str) -> bool:
        if self.token is None and self.ingest_token is None:
            return True
        given = _bearer(authorization)
        return _same(given, self.ingest_token) | _same(given, self.token) | _same(given, self.owner_key)

    def sign_in(self, token: str) -> str | None:
        """A session for the browser, if that is the token. It says when it ends, and holds nothing of the token."""
        return self._session(int(time.time()) + SESSION_SECONDS) if _same(token.strip(), self.token) else None

    def signed_in(self, session: str) -> bool:
        ends = session.partition(".")[0]
        valid = ends.isascii() and ends.isdigit() and len(ends) < 20 and int(ends) > time.time()
        return valid and self.token is not None and _same(session, self._session(int(ends)))

    def knows_host(self, host: str) -> bool:
        """With no token, a name that a stranger pointed at 127.0.0.1 would let their page in (DNS rebinding)."""
        if self.token is not None or not self.loopback:
            return True
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        return is_loopback(name) or name in ("host.docker.internal", urlsplit(self.public_url or "").hostname)

    def knows_origin(self, origin: str, host: str) -> bool:
        """Browsers name the page that makes a request. It must be one of ours, port included."""
        return origin.partition("://")[2].lower() in {host.lower(), urlsplit(self.public_url or "").netloc.lower()} - {
            ""
        }

    def _session(self, ends: int) -> str:
        return f"{ends}.{hmac.new((self.token or '').encode(), f'session {ends}'.encode(), sha256).hexdigest()}"
