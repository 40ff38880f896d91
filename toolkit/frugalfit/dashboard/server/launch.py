"""Serving the dashboard."""

import ctypes
import gc
import platform
import secrets
import sys
import warnings
import webbrowser
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any
from weakref import WeakSet

import panel as pn
from bokeh.settings import settings
from tornado.ioloop import PeriodicCallback

from frugalfit.dashboard.explorer import FIRST_PAGE, PAGES, Explorer, page_class
from frugalfit.dashboard.server.addresses import allowed_origins, free_port, is_loopback, local_url
from frugalfit.dashboard.server.login import Login
from frugalfit.dashboard.server.passwords import Passwords
from frugalfit.dashboard.server.sharing import shared_example, shared_search_job
from frugalfit.dashboard.task import RESOURCES
from frugalfit.dashboard.widgets.panel_patches import accept_any_address, remember_defaults
from frugalfit.datasets.examples import EXAMPLES
from frugalfit.errors import InputError
from frugalfit.files.saving import Work
from frugalfit.kernels.cache import COMPILERS
from frugalfit.runs.background import Run
from frugalfit.selection.recipe import Recipe

_LOADING_MILLISECONDS = 120_000
"""How long a session waits for its browser, which is slow when a whole class arrives at once."""
_RECONNECTING_MILLISECONDS = 12_000
"""How long a session outlives its connection."""
_SWEEP_MILLISECONDS = 1000
"""How often sessions are checked for expiry."""
_RELEASE_MILLISECONDS = 10_000
_FIRST_SEARCH_SECONDS = 1
"""How long the first page waits for the example's search, unless kernels are being compiled."""
_SWITCH_SECONDS = 0.0005
"""How long a reply waits, each time it needs the interpreter back from a running job."""


def serve(
    study: Work | None = None,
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

    `password` turns on the login: one password for all, or a JSON file of names and passwords.
    `origins` are more names, as URLs or host:port, by which browsers may reach this server.
    `executor` is a Dask client for the long jobs.
    """
    address = address.strip("[]")
    login = _login(password)
    if not is_loopback(address) and not login:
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
        port = port or free_port(address)
        allowed = allowed_origins(address, port, origins)
        server = pn.serve(
            open_session,
            address=address,
            port=port,
            title="frugalfit",
            show=False,
            verbose=False,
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
    # Not as an option, where Bokeh refuses any IPv6 address.
    server._tornado.websocket_origins.update(allowed)
    url = local_url(address, port)
    print(f"The dashboard is at {url}. Ctrl-C stops it.", flush=True)
    if show:
        server.io_loop.add_callback(webbrowser.open_new_tab, url)
    if executor is not None:
        RESOURCES.update(workers=None, executor=executor)
    _prepare(for_many=bool(login) or not is_loopback(address))
    if study is None:
        # The first session shares this search, which need not wait for its browser to start.
        search = Run(shared_search_job(shared_example(EXAMPLES[0]), Recipe(), None))
        # An answer that is ready goes out with the page, and shows sooner than one that follows it.
        search.wait(0 if COMPILERS else _FIRST_SEARCH_SECONDS)
    PeriodicCallback(lambda: _expire_closed(loaded), _SWEEP_MILLISECONDS).start()
    if platform.libc_ver()[0] == "glibc":
        # Each edit frees megabytes of tallies, which this allocator would keep from the system.
        release = partial(server.io_loop.run_in_executor, None, ctypes.CDLL(None).malloc_trim, 0)
        PeriodicCallback(release, _RELEASE_MILLISECONDS).start()
    server.run_until_shutdown()


def _expire_closed(sessions: Iterable[Any]) -> None:
    for session in sessions:
        gone = session.milliseconds_since_last_unsubscribe > _RECONNECTING_MILLISECONDS
        if gone and not session.connection_count:
            session.request_expiration()


def _prepare(for_many: bool) -> None:
    """Load and tune what sessions need, since a pause in one of them halts them all."""
    for page in PAGES if for_many else [FIRST_PAGE]:
        page_class(page)
    for name in EXAMPLES if for_many else []:
        shared_example(name)
    # These look for mistakes in a program, at a cost to every session that opens.
    settings.perform_error_diagnostics = settings.perform_document_validation = False
    pn.config.apply_signatures = False  # they are for an editor's help
    gc.freeze()  # or each collection would walk through all the libraries
    gc.set_threshold(10_000, 10, 20)  # a full one halts all sessions, so they should be rare
    sys.setswitchinterval(_SWITCH_SECONDS)
    remember_defaults()
    accept_any_address()


def _login(password: str | None) -> dict[str, Any]:
    if password is None:
        return {}
    return {"auth_provider": Login(Passwords(password)), "cookie_secret": secrets.token_urlsafe(32)}
