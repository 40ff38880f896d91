"""The pages for logging in and out.

Panel's own ask the internet for pictures, keep one destination for all of a browser's tabs, and
redirect to absolute paths, which leave a proxy's sub-path. Every address here is relative.
"""

from importlib.resources import files
from string import punctuation
from typing import Any
from urllib.parse import quote

import jinja2
import panel as pn
from panel.auth import BasicAuthProvider
from tornado.web import RequestHandler

from frugalfit.dashboard.server.passwords import Passwords
from frugalfit.dashboard.server.redraw_throttle import session_context

_COOKIE = "user"
"""The name under which Panel looks for the signed name of the user."""
_PAGE = jinja2.Template(
    (files("frugalfit.dashboard.server") / "login.html").read_text(encoding="utf-8"),
    autoescape=True,
)


class Login(BasicAuthProvider):
    """Panel's check of each request, with this module's pages."""

    def __init__(self, passwords: Passwords) -> None:
        super().__init__()
        self._passwords = passwords

    @property
    def endpoints(self) -> list[tuple[Any, ...]]:
        return [
            (self.login_url, _LoginHandler, {"passwords": self._passwords}),
            (self.logout_url, _LogoutHandler),
        ]


def logout_links() -> list[pn.pane.HTML]:
    """The header's link for logging out, or nothing if this session had no login."""
    if not getattr(session_context(), "logout_url", None):
        return []
    link = '<a href="logout" style="color: white; font-size: 14px; white-space: nowrap">Log out</a>'
    return [pn.pane.HTML(link, align="center", styles={"margin-left": "auto"})]


class _Handler(RequestHandler):
    def set_default_headers(self) -> None:
        self.set_header("Cache-Control", "no-store")

    def _show(self, **values: Any) -> None:
        self.write(_PAGE.render(query=self.request.query, **values))


class _LoginHandler(_Handler):
    def initialize(self, passwords: Passwords) -> None:
        self._passwords = passwords

    def get(self) -> None:
        self._show()

    def post(self) -> None:
        name = self.get_body_argument("username", "")
        if not self._passwords.accepts(name, self.get_body_argument("password", "")):
            self._show(refused=True, name=name)
            return
        # Behind a proxy, only the browser's Origin says that the connection is encrypted.
        is_encrypted = self.request.headers.get("Origin", "").startswith("https:")
        # With no path, a browser keeps the cookie for the sub-path that it sees.
        self.set_signed_cookie(
            _COOKIE,
            name,
            expires_days=1,
            path="",
            httponly=True,
            samesite="Lax",
            secure=is_encrypted,
        )
        # Only a link's query is kept, so that no link can lead from here to another site.
        link = self.get_query_argument("next", "").partition("?")[2]
        self.redirect(f"./?{quote(link, safe=punctuation)}" if link else "./", status=303)


class _LogoutHandler(_Handler):
    def get(self) -> None:
        self.clear_cookie(_COOKIE, path="")
        self._show(logged_out=True)
