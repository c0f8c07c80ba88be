"""Who may read and type. These speak HTTP and websockets directly, as a page that ignored our scripts would."""

import http.client
import json
import ssl
import stat
import subprocess
from contextlib import ExitStack
from ipaddress import ip_network
from itertools import count
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from dad.errors import DadError
from dad.web.actions import ACTIONS
from dad.web.actions.table import Kind
from dad.web.address import Address
from dad.web.pages import PAGES
from dad.web.sockets import MOST_FOR_A_LINK
from tests.harness import PATIENCE, TEAM, need, until
from tests.web.dashboard import Dashboard

SECRET_WORDS = "the-private-plan"


class Visitor:
    def __init__(self, web, key="", tls=None):
        self.web, self.tls, self.cookie, self.sockets, self.ids = web, tls, "", ExitStack(), count()
        if key:
            self.cookie = self.get(f"/?key={key}").getheader("Set-Cookie").partition(";")[0]

    def get(self, path, **headers):
        kind, options = (
            (http.client.HTTPSConnection, {"context": self.tls})
            if self.tls
            else (http.client.HTTPConnection, {})
        )
        connection = kind("127.0.0.1", self.web.port, timeout=PATIENCE, **options)
        connection.request("GET", path, headers={"Cookie": self.cookie} | headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def socket(self, path, origin=...):
        origin = self.web.origin if origin is ... else origin
        url = f"ws://127.0.0.1:{self.web.port}/socket/{path}"
        return self.sockets.enter_context(
            connect(
                url,
                origin=origin,
                additional_headers={"Cookie": self.cookie},
                proxy=None,
                open_timeout=PATIENCE,
            )
        )

    def refusal(self, path, **options):
        with pytest.raises(InvalidStatus) as refused:
            self.socket(path, **options)
        return refused.value.response.status_code

    def do(self, page, action, **arguments):
        """The action's error, and every frame up to its answer."""
        id, frames = next(self.ids), ""
        page.send(json.dumps({"id": id, "action": action, "arguments": arguments}))
        while True:
            frame = json.loads(page.recv(PATIENCE))
            frames += frame["html"]
            if answers := [each for each in frame["effects"] if each.get("id") == id]:
                return answers[0]["error"], frames

    def share(self, hours=1, **scope):
        _, frames = self.do(self.socket("page"), "share", hours=hours, **scope)
        return frames.partition("?key=")[2].partition('"')[0]


@pytest.fixture
def web(deck):
    dashboard = Dashboard(deck)
    yield dashboard
    dashboard.close()


def read_until(terminal, text):
    shown = b""
    while text.encode() not in shown:
        if isinstance(message := terminal.recv(PATIENCE), bytes):
            shown += message
            terminal.send(json.dumps({"drawn": len(message)}))


def closing_code(socket):
    with pytest.raises(ConnectionClosed) as closed:
        while True:
            socket.recv(PATIENCE)
    return closed.value.rcvd.code


def test_without_the_secret_nothing_is_read_or_typed(deck, web):
    agent, stranger = deck.new(SECRET_WORDS), Visitor(web)
    owner = Visitor(web, web.secret)
    assert SECRET_WORDS in owner.get("/").text
    name = owner.cookie.partition("=")[0]
    for stranger.cookie in ("", f"{name}=", f"{name}=wrong", f"{name}={web.secret[:-1]}", f"{name}=é"):
        for path in ("/", f"/agent/{agent}", "/settings", "/?key=", "/?key=wrong", "/nowhere"):
            response = stranger.get(path)
            assert response.status == 401 and SECRET_WORDS not in response.text
            assert not response.getheader("Set-Cookie")
        assert stranger.refusal("page") == stranger.refusal(f"terminal/{agent}") == 401
    assert stranger.get("/static/base.css").status == 200
    assert stranger.get("/static/..%2Fkeys.py").status == 404


def test_the_key_becomes_a_cookie_and_leaves_the_address(deck, web):
    response = Visitor(web).get(f"/agent/1?key={web.secret}")
    assert (response.status, response.getheader("Location")) == (303, "/agent/1")
    assert "HttpOnly" in response.getheader("Set-Cookie") and "SameSite=Lax" in response.getheader(
        "Set-Cookie"
    )
    assert "frame-ancestors 'none'" in response.getheader("Content-Security-Policy")
    assert not urlsplit(Visitor(web).get(f"//other.example/?key={web.secret}").getheader("Location")).netloc
    assert {stat.S_IMODE((deck.state / "web" / name).stat().st_mode) for name in ("keys.json", "link")} == {
        0o600
    }


def test_a_foreign_origin_or_a_rebound_host_is_refused_even_with_the_cookie(deck, web):
    agent, owner = deck.new(SECRET_WORDS), Visitor(web, web.secret)
    for origin in (
        "https://other.example",
        "http://127.0.0.1:1",
        "null",
        f"{web.origin}.other.example",
        None,
    ):
        assert (
            owner.refusal("page", origin=origin) == owner.refusal(f"terminal/{agent}", origin=origin) == 403
        )
        assert origin is None or owner.get("/", Origin=origin).status == 403
    upgrade = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
    for host in (
        f"other.example:{web.port}",
        "localhost.other.example",
        "127.0.0.1.other.example",
        "[",
        "a:b",
    ):
        for path in ("/", f"/?key={web.secret}", "/static/app.js"):
            assert owner.get(path, Host=host).status == 421
        assert owner.get("/socket/page", Host=host, Origin=f"http://{host}", **upgrade).status == 421
    tunnel = owner.get("/", Host="localhost:9000", Origin="http://localhost:9000")
    assert SECRET_WORDS in tunnel.text


def test_a_link_to_a_run_shows_that_run_and_does_nothing(deck, web):
    deck.up(TEAM)
    [run] = deck.table("runs")
    coder, private = run["members"]["coder"], deck.new(SECRET_WORDS, prompt=f"@@ask echo {SECRET_WORDS}@@")
    deck.send(coder, "@@ask touch approved@@")
    deck.wait(coder, private, until="WaitingForInput")
    owner = Visitor(web, web.secret)
    guest = Visitor(web, owner.share(scope="run", run=run["id"]))

    assert "touch approved" in guest.get("/").text and "Timeline" in guest.get(f"/run/{run['id']}").text
    page = guest.socket("page")
    for path in (f"/{start}{private if start.endswith('/') else ''}" for start in PAGES):
        assert SECRET_WORDS not in guest.get(path).text + guest.do(page, "go", path=path)[1]
    assert guest.get("/settings").status == guest.refusal(f"terminal/{private}") == 404
    assert "Approve" not in guest.get(f"/agent/{coder}").text

    looking = {name for name, action in ACTIONS.items() if action.kind is Kind.LOOK}
    assert {ACTIONS[name].run.__module__ for name in looking} == {"dad.web.actions.view"}
    for name in ACTIONS.keys() - looking:
        assert guest.do(page, name, agent=coder, request="")[0] == "This link is view-only."

    size = deck.tmux("display", "-p", "-t", deck.agent(coder)["tmux_pane"], "#{pane_width}x#{pane_height}")
    terminal = guest.socket(f"terminal/{coder}")
    read_until(terminal, "proceed")
    terminal.send(json.dumps({"room": [30, 10], "claim": True}))
    terminal.send(b"1")
    terminal.ping().wait(PATIENCE)
    typist = owner.socket(f"terminal/{coder}")
    read_until(typist, "proceed")
    typist.send(b"2")
    assert deck.until(lambda: deck.transcript(coder, "answer"))[0]["message"]["content"] == "2"
    assert (
        deck.tmux("display", "-p", "-t", deck.agent(coder)["tmux_pane"], "#{pane_width}x#{pane_height}")
        == size
    )


def test_a_link_to_a_project_ends_when_revoked_or_expired(deck, web):
    inside, other = deck.new("inside"), deck.project.with_name("project-2")
    other.mkdir()
    deck.call("agent.new", name=SECRET_WORDS, dir=str(other))
    owner = Visitor(web, web.secret)
    key = owner.share(scope="project", dir=str(deck.project))
    guest = Visitor(web, key)
    assert "inside" in guest.get("/").text and SECRET_WORDS not in guest.get("/").text
    assert key not in (deck.state / "web/keys.json").read_text()
    assert not owner.get(f"/?key={key}").getheader("Set-Cookie")

    sockets = [guest.socket("page"), guest.socket(f"terminal/{inside}")]
    [share] = json.loads((deck.state / "web/keys.json").read_text())["shares"]
    owner.do(owner.socket("page"), "revoke", share=share["id"])
    assert list(map(closing_code, sockets)) == [4401, 4401]
    assert guest.get("/").status == guest.get(f"/?key={key}").status == guest.refusal("page") == 401

    brief = owner.share(scope="project", dir=str(deck.project), hours=4 / 3600)
    guest = Visitor(web, brief)
    assert closing_code(guest.socket(f"terminal/{inside}")) == 4401
    until(lambda: guest.get("/").status == 401)


def test_a_guest_cannot_use_up_the_decks_terminals(deck, web):
    owner = Visitor(web, web.secret)
    guest = Visitor(web, owner.share(scope="project", dir=str(deck.project)))
    for _ in range(MOST_FOR_A_LINK):
        guest.socket("page").recv(PATIENCE)
    assert guest.refusal("page") == 429
    assert owner.socket("page").recv(PATIENCE)


def test_the_secret_lasts_until_it_is_renewed(deck, web):
    owner, first = Visitor(web, web.secret), web.link
    guest = Visitor(web, owner.share(scope="project", dir=str(deck.project)))
    assert first in deck.run("web").stdout
    assert "already running" in deck.run("web", "--new-secret", check=False).stderr
    web.stop()
    web.start("--port", 0)
    assert owner.get("/").status == guest.get("/").status == 200
    web.stop()
    web.start("--port", 0, "--new-secret")
    assert owner.get("/").status == guest.get("/").status == 401


def test_tls_and_a_public_name(deck):
    cert, key = deck.root / "cert.pem", deck.root / "key.pem"
    subject = [
        "-subj",
        "/CN=deck",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
        "-nodes",
        "-out",
        cert,
        "-keyout",
        key,
    ]
    subprocess.run(
        [need("openssl"), "req", "-x509", "-newkey", "ed25519", *subject], check=True, capture_output=True
    )
    assert "not a PEM certificate" in deck.run("web", "--cert", cert, check=False).stderr
    web = Dashboard(deck, None, "--cert", cert, "--key", key)
    assert web.origin.startswith("https://127.0.0.1:")
    visitor = Visitor(web, tls=ssl.create_default_context(cafile=cert))
    assert "Secure" in visitor.get(f"/?key={web.secret}").getheader("Set-Cookie")
    port = web.port
    web.stop()

    web.start("--port", port, "--url", "https://deck.example")
    assert web.origin == "https://deck.example"
    web.port = port
    owner = Visitor(web, web.secret)
    assert "Secure" in Visitor(web).get(f"/?key={web.secret}", Host="deck.example").getheader("Set-Cookie")
    assert owner.get("/", Host="deck.example", Origin="https://deck.example").status == 200
    assert owner.get("/", Host="deck.example", Origin="http://deck.example").status == 403
    assert owner.do(owner.socket("page"), "set_filter", text="x")[0] == ""
    web.close()


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"bind": "0.0.0.0"}, "unencrypted"),
        ({"bind": "192.0.2.1", "url": "https://deck.example"}, "unencrypted"),
        ({"bind": "::", "tls": True}, "give --url"),
        ({"bind": "127.0.0.1", "url": "http://deck.example"}, "must be https"),
        ({"bind": "127.0.0.1", "url": "https://deck.example/dad"}, "no path"),
        ({"bind": "everywhere"}, "bad --bind"),
    ],
)
def test_an_unsafe_address_is_refused(options, complaint):
    with pytest.raises(DadError, match=complaint):
        Address(port=1, **options)


def test_behind_a_proxy_only_the_proxy_may_connect():
    address = Address("0.0.0.0", 1, url="https://deck.example", proxies=(ip_network("192.0.2.0/30"),))
    assert address.accepts_peer("192.0.2.1") and not address.accepts_peer("192.0.2.9")


def test_bad_calls_get_one_line(web):
    owner = Visitor(web, web.secret)
    page = owner.socket("page")
    assert "no action" in owner.do(page, "fly")[0]
    assert owner.do(page, "zoom", step="sideways")[0].startswith("step: ")
    assert owner.do(page, "share", scope="project", hours=10**6)[0].startswith("hours: ")
    assert "has been closed" in owner.do(page, "ask_close", target="99")[0]
    assert owner.get("/", Cookie=f"{owner.cookie}; dad-preferences=%7Bnonsense").status == 200
    page.send("not JSON")
    assert closing_code(page) == 1007
