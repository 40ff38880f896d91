"""Passwords, origins, and the login through an HTTPS proxy."""

import sys
from types import SimpleNamespace

import pytest
from bokeh.server.views.ws import WSHandler

import frugalfit as ff
from browsing import CHROMIUM_FLAGS, PATIENCE_SECONDS, chromium_path, free_port, serving
from frugalfit.dashboard.server import launch
from frugalfit.dashboard.server.addresses import allowed_origins, is_loopback, local_url
from frugalfit.dashboard.server.passwords import Passwords
from tls_proxy import tls_proxy

ROUTES = {"stats.test": "/", "uni.test": "/class/stats/"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_password_is_what_its_file_shows(tmp_path, encoding):
    file = tmp_path / "class.json"
    file.write_text('{"ben": 1234, "cy": 1.50, "zoe\u0308 ": " été"}', encoding=encoding)
    accepts = Passwords(str(file)).accepts
    assert accepts("ben", "1234") and accepts("cy", "1.50") and accepts("zoë", "été")
    wrong = [("ben", "1.50"), ("ben", ""), ("dan", "1234"), ("dan", ""), ("dan", str(file))]
    assert not any(accepts(*attempt) for attempt in wrong)


def test_one_password_admits_any_name():
    accepts = Passwords("long" * 99).accepts
    assert accepts("ann", "long" * 99)
    assert not accepts("ann", "long") and not accepts(" ", "long" * 99)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"ann": "secret",\n"ben": "secret",}', "line 2"),
        (b"", "line 1"),
        (b"{}", "names nobody"),
        (b'[["ann", "secret"]]', "names nobody"),
        (b'"secret"', "names nobody"),
        (b'{"ann": "secret", "ann ": "secret"}', "'ann' twice"),
        (b'{"": "secret"}', "empty name"),
        (b'{"ann": ""}', "no password for 'ann'"),
        (b'{"ann": null}', "no password for 'ann'"),
        (b'{"ann": ["secret"]}', "no password for 'ann'"),
        (b'{"zo\xeb": "secret"}', "UTF-8"),
    ],
)
def test_a_faulty_password_file_is_refused_at_launch(tmp_path, content, message):
    (tmp_path / "class.json").write_bytes(content)
    with pytest.raises(ff.InputError, match=message) as refusal:
        launch.serve(port=0, show=False, password=str(tmp_path / "class.json"))
    assert "secret" not in str(refusal.value)


def test_the_file_can_be_edited_in_class_and_a_slip_locks_nobody_out(tmp_path):
    file = tmp_path / "class.json"
    file.write_text('{"ann": "a"}')
    accepts = Passwords(str(file)).accepts
    file.write_text('{"ben": "b"}')
    assert accepts("ben", "b") and not accepts("ann", "a")
    file.write_text('{"ben": "b",}')
    with pytest.warns(UserWarning, match="earlier passwords hold"):
        assert accepts("ben", "b")


@pytest.mark.parametrize(
    ("given", "accepted", "refused"),
    [
        ("Stats.Test:443", "https://stats.test", "https://stats.test:5006"),
        ("https://stats.test/class/", "https://stats.test", "https://stats.test.other.test"),
        ("stats.test:8443", "https://stats.test:8443", "https://stats.test"),
        ("stats.test", "http://stats.test", "http://stats.test:81"),
        ("stats.test", "http://stats.test:5006", "http://other.test:5006"),
        ("*.uni.test:443", "https://a.uni.test", "https://a.other.test"),
        ("[2001:DB8:0::7]:443", "https://[2001:db8::7]", "https://[2001:db8::8]"),
        ("bücher.test:443", "https://xn--bcher-kva.test", "https://bucher.test"),
        ("stats.test", "http://[::1]:5006", "http://[::1]:5007"),
    ],
)
def test_an_origin_matches_what_a_browser_sends(given, accepted, refused):
    application = SimpleNamespace(websocket_origins=allowed_origins("::1", 5006, [given]))
    handler = SimpleNamespace(application=application)
    assert WSHandler.check_origin(handler, accepted)
    assert not WSHandler.check_origin(handler, refused)


def test_an_address_gives_a_url_that_a_browser_can_open():
    urls = [local_url(address, 80) for address in ["::1", "0.0.0.0", "::", "LocalHost"]]
    assert urls == ["http://[::1]:80"] + ["http://localhost:80"] * 3
    assert all(map(is_loopback, ["::1", "127.0.0.2", "LocalHost"]))
    assert not any(map(is_loopback, ["::", "", "0.0.0.0", "192.0.2.7", "stats.test"]))


@pytest.fixture
def browser(chromium, tmp_path):
    """A browser that finds every name, on any port, at a proxy in front of a class server."""
    (tmp_path / "class.json").write_text('{"ben": 1234}', encoding="utf-8-sig")
    port = free_port()
    options = [f"--port={port}", "--no-show", f"--password={tmp_path / 'class.json'}"]
    options += [f"--allow-websocket-origin={x}" for x in ("Stats.Test:443", "https://uni.test/")]
    command = [sys.executable, "-m", "frugalfit", "serve", *options]
    with (
        serving(command, port, tmp_path / "log") as server,
        tls_proxy(ROUTES, port, tmp_path) as at,
    ):
        flags = [
            *CHROMIUM_FLAGS,
            "--no-proxy-server",
            f"--host-resolver-rules=MAP * 127.0.0.1:{at}",
        ]
        with chromium.browser_type.launch(executable_path=chromium_path(), args=flags) as browser:
            context = browser.new_context(ignore_https_errors=True)
            context.set_default_timeout(1000 * PATIENCE_SECONDS)
            yield context
    assert "Traceback" not in server.log.read_text()


def log_in(page, password):
    page.get_by_label("Your name").fill("ben")
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Log in").click()


@pytest.mark.browser
def test_logging_in_and_out_through_an_https_proxy(browser):
    faults = []
    browser.on("response", lambda reply: reply.status >= 400 and faults.append(reply.url))
    for host, path in ROUTES.items():
        home = f"https://{host}{path}"
        first = browser.new_page()
        first.on("pageerror", lambda error: faults.append(error))
        second = browser.new_page()
        first.goto(f"{home}?example=heart&max_cost=3")
        second.goto(f"{home}login?next=https://other.test/?why?")
        log_in(first, "a guess")
        first.get_by_text("name or password is wrong").wait_for()
        log_in(first, "1234")
        first.get_by_role("tab", name="Select").wait_for()  # which only the websocket can bring
        if path != "/":
            first.get_by_text("Finished:").first.wait_for()
        assert first.url == f"{home}?example=heart&max_cost=3"
        (cookie,) = browser.cookies()
        assert cookie["secure"] and cookie["httpOnly"]
        assert cookie["path"] == (path.rstrip("/") or "/")

        first.get_by_role("link", name="Log out").click()
        first.get_by_text("You have logged out.").wait_for()
        first.goto(home)
        assert first.url.startswith(f"{home}login?")
        second.route("**/static/**", lambda route: route.abort())  # it need not be drawn
        with second.expect_response(lambda reply: reply.status == 303) as reply:
            log_in(second, "1234")
        assert reply.value.headers["location"] == "./?why?"
        first.close()
        second.wait_for_url(f"{home}?why?", wait_until="commit")
        second.close()
        browser.clear_cookies()
    assert faults == []
