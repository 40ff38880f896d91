"""Serving the dashboard."""

import gc
import secrets
import socket
import sys
import warnings
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any
from weakref import WeakSet

import panel as pn
from bokeh.server.util import create_hosts_allowlist
from bokeh.settings import settings
from tornado.ioloop import PeriodicCallback

from frugalfit.dashboard.explorer import PAGES, Explorer, page_class
from frugalfit.dashboard.server.sharing import shared_example, shared_search_job
from frugalfit.dashboard.task import RESOURCES
from frugalfit.dashboard.widgets.panel_patches import remember_defaults
from frugalfit.datasets.examples import EXAMPLES
from frugalfit.errors import InputError
from frugalfit.runs.background import Run
from frugalfit.selection.recipe import Recipe
from frugalfit.selection.result import Result
from frugalfit.studies.study import Study

_LOOPBACK = ("localhost", "127.0.0.1")
_LOADING_MILLISECONDS = 120_000
"""How long a session waits for its browser, which is slow when a whole class arrives at once."""
_RECONNECTING_MILLISECONDS = 12_000
"""How long a session outlives its connection."""
_SWEEP_MILLISECONDS = 1000
"""How often sessions are checked for expiry."""
_SWITCH_SECONDS = 0.0005
"""How long a reply waits, each time it needs the interpreter back from a running job."""


def serve(
    study: Study | Result | None = None,
    address: str = "127.0.0.1",
    port: int = 5006,
    show: bool = True,
    *,
    password: str | None = None,
    origins: Sequence[str] = (),
    executor: Any = None,
) -> None:
    """Give each browser tab its own explorer, until Ctrl-C. By default only this computer can
    connect. `show` opens a browser.

    `password` turns on Panel's login: one password for all, or a JSON file of names and
    passwords. `origins` are more names, as host:port, by which browsers may reach this server.
    `executor` is a Dask client for the long jobs.
    """
    login = _login(password)
    if address not in _LOOPBACK and not login:
        warnings.warn(
            f"Anyone who can reach {address} can use this dashboard and see its study. Set a "
            "password.",
            stacklevel=2,
        )
    loaded = WeakSet[Any]()

    def open_session() -> Explorer:
        context = pn.state.curdoc.session_context
        pn.state.onload(lambda: loaded.add(context.session))
        return Explorer(study)

    try:
        port = port or _free_port(address)
        server = pn.serve(
            open_session,
            address=address,
            port=port,
            websocket_origin=_origins(address, port, origins),
            title="frugalfit",
            show=show,
            start=False,
            check_unused_sessions_milliseconds=_SWEEP_MILLISECONDS,
            unused_session_lifetime_milliseconds=_LOADING_MILLISECONDS,
            **login,
        )
    except OSError as error:
        raise InputError(
            f"The dashboard cannot listen on {address}, port {port}: {error.strerror}. Choose "
            "another port or address."
        ) from None
    if executor is not None:
        RESOURCES.update(workers=None, executor=executor)
    _prepare(for_many=bool(login) or address not in _LOOPBACK)
    if study is None:
        # The first session shares this search, which need not wait for its browser to start.
        Run(shared_search_job(shared_example(EXAMPLES[0]), Recipe(), None))
    PeriodicCallback(lambda: _expire_closed(loaded), _SWEEP_MILLISECONDS).start()
    server.run_until_shutdown()


def _expire_closed(sessions: Iterable[Any]) -> None:
    for session in sessions:
        gone = session.milliseconds_since_last_unsubscribe > _RECONNECTING_MILLISECONDS
        if gone and not session.connection_count:
            session.request_expiration()


def _prepare(for_many: bool) -> None:
    """Load and tune what sessions need, since a pause in one of them halts them all."""
    for page in list(PAGES)[: None if for_many else 1]:
        page_class(page)
    for name in EXAMPLES:
        shared_example(name)
    # These look for mistakes in a program, at a cost to every session that opens.
    settings.perform_error_diagnostics = settings.perform_document_validation = False
    gc.freeze()  # or each collection would walk through all the libraries
    gc.set_threshold(10_000, 10, 20)  # a full one halts all sessions, so they should be rare
    sys.setswitchinterval(_SWITCH_SECONDS)
    remember_defaults()


def _login(password: str | None) -> dict[str, str]:
    if password is None:
        return {}
    # Panel would take the first for no login at all, and the second for the password itself.
    if not password or (password.endswith(".json") and not Path(password).is_file()):
        raise InputError(
            "The password is empty, or names a .json file that does not exist. Give a password, "
            'or a file such as {"ann": "her password"}.'
        )
    return {
        "basic_auth": password,
        "cookie_secret": secrets.token_urlsafe(32),
        # Panel's own page asks the internet for its pictures.
        "login_template": str(files("frugalfit.dashboard.server") / "login.html"),
    }


def _free_port(address: str) -> int:
    with socket.create_server((address, 0)) as probe:
        return int(probe.getsockname()[1])


def _origins(address: str, port: int, more: Sequence[str]) -> list[str]:
    """What a browser may call this server. Pages from any other origin are refused."""
    names = {address, *_LOOPBACK}
    if address not in _LOOPBACK:
        names |= {socket.gethostname().lower(), socket.getfqdn().lower()}
    try:
        return [
            *(f"{name}:{port}" for name in names),
            *create_hosts_allowlist(more, port)[: len(more)],
        ]
    except ValueError:
        raise InputError(
            "An origin is a host and its port, such as stats.example.org:443, with no https://."
        ) from None
