"""The three tracker clients, against local servers."""

import asyncio
import time

import keyring
import pytest
from keyring.backends import fail

from dad.config.team import Tracker
from dad.errors import DadError
from dad.trackers import connect, jira
from dad.trackers import tracker as base
from tests.team.trackers import TOKEN, GitHub, Jira, Linear, Service

run = asyncio.run


@pytest.fixture(autouse=True)
def no_real_keyring(monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", fail.Keyring())
    monkeypatch.setattr(base, "FIRST_WAIT", 0.001)


@pytest.fixture(params=[GitHub, Jira, Linear])
def service(request):
    with request.param() as service:
        yield service


@pytest.fixture
def client(service):
    return run(connect.connect(Tracker(**service.settings), dict(service.env)))


def test_a_task_is_read_with_every_page_of_comments_and_children(service, client):
    ticket = service.add("Greet", "Say héllo. See http://127.0.0.1:9/elsewhere.png", comments=list("abcde"))
    children = [service.add(f"Part {n}", parent=ticket.number, open=n != 1) for n in range(4)]
    service.attach(ticket, "mock.png", b"\x89PNG")
    issue = run(client.read(service.key(ticket)))
    assert (issue.title, [comment.text for comment in issue.comments]) == ("Greet", list("abcde"))
    assert issue.text.startswith("Say héllo") and client.key(issue.url) == issue.key
    assert issue.children == [service.key(child) for child in children if child.open]
    assert [(name, run(client.download(url))) for name, url in issue.files] == [("mock.png", b"\x89PNG")]
    assert run(client.read(issue.children[0])).text == "" and run(client.verify())


def test_a_write_gives_a_receipt_by_which_it_is_found_again(service, client):
    for number in range(3):
        service.add(f"Older {number}")
    assert run(client.find_created("dad-123", time.time())) is None
    task = run(client.create("Greet", "Say hello. dad-123"))
    assert run(client.find_created("dad-123", time.time())) == task
    service.ticket(task.ref).comments += list("abc")
    assert run(client.find_reply(task.ref, "dad-123")) is None
    reply = run(client.reply(task.ref, "Done. dad-123"))
    assert run(client.find_reply(task.ref, "dad-123")) == reply


def test_a_rate_limit_is_waited_out_unless_it_is_long(service, client):
    key = service.key(service.add("Greet"))
    service.next_replies += [service.limited(0)] * 2
    run(client.reply(key, "Once"))
    assert service.ticket(key).comments == ["Once"]
    service.next_replies += [service.limited(3000)]
    with pytest.raises(base.Refused, match=r"rate limit is reached; try again in (299\d|3000) s"):
        run(client.read(key))


def test_after_a_server_error_a_read_is_repeated_and_a_write_is_not(service, client):
    key = service.key(service.add("Greet"))
    service.next_replies += [(503, b"", {})] * 2
    assert run(client.read(key)).title == "Greet"
    service.after_write = lambda: (502, b"", {})
    with pytest.raises(DadError, match="HTTP 502") as raised:
        run(client.reply(key, "Once"))
    assert raised.value.code == "unanswered" and service.ticket(key).comments == ["Once"]


def test_each_refusal_names_its_cause(service, client):
    with pytest.raises(base.Refused, match=r"Not Found|does not exist|not found"):
        run(client.read(client.key("9" if service.kind == "github" else "eng-9")))
    with pytest.raises(DadError, match="use -d"):
        client.key("../../user")
    service.next_replies += [(200, b"<html>Sign in</html>", {})]
    with pytest.raises(DadError, match="check the url"):
        run(client.verify())
    service.authorization = "another"
    with pytest.raises(base.Refused, match="HTTP 401"):
        run(client.verify())


def test_a_download_has_a_limit_and_takes_the_token_to_no_other_host(service, client, monkeypatch):
    with Service() as storage:
        storage.next_replies += [(200, b"12345", {})] * 2
        service.next_replies += [(302, b"", {"Location": f"{storage.url}/signed"})] * 2
        assert run(client.download(f"{service.url}/file")) == b"12345"
        assert storage.requests == [("GET", "/signed", None)]
        monkeypatch.setattr(base, "LARGEST_FILE", 4)
        with pytest.raises(base.Refused, match="over the limit"):
            run(client.download(f"{service.url}/file"))


@pytest.mark.parametrize("service", [Jira, Linear], indirect=True)
def test_a_picture_is_stored(service, client):
    receipt = run(client.upload(service.key(service.add("Greet")), "shot.png", b"\x89PNG\r\n"))
    assert run(client.download(receipt.url)) == b"\x89PNG\r\n"
    assert not any(token for method, _, token in service.requests if method == "PUT")


def test_credentials_come_from_the_environment_and_then_from_the_keyring_for_that_host(monkeypatch):
    settings, kept = Tracker(kind="linear", project="ENG"), {}
    with pytest.raises(DadError, match="needs LINEAR_API_KEY"):
        run(connect.connect(settings, {}))
    with pytest.raises(DadError, match="no keyring"):
        connect.keep(settings, "LINEAR_API_KEY", "kept")
    monkeypatch.setattr(keyring, "set_password", lambda *key: kept.update({key[:2]: key[2]}))
    monkeypatch.setattr(keyring, "get_password", lambda *key: kept.get(key))
    connect.keep(settings, "LINEAR_API_KEY", "kept")
    assert run(connect.connect(settings, {})).headers["Authorization"] == "kept"
    assert run(connect.connect(settings, {"LINEAR_API_KEY": TOKEN})).headers["Authorization"] == TOKEN
    with pytest.raises(DadError, match="needs LINEAR_API_KEY"):
        run(connect.connect(Tracker(kind="linear", project="ENG", url="http://127.0.0.1:9"), {}))


def test_text_stays_text_in_jira():
    assert jira.wiki("## Done\n- {code} !x.png! [a|b]") == "h2. Done\n- \\{code\\} \\!x.png\\! \\[a\\|b\\]"
