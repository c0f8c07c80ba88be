import pytest

from tests.sshd import PROBE_SECONDS, Laptop


@pytest.fixture
def laptop(tmp_path_factory, monkeypatch):
    laptop = Laptop(tmp_path_factory.mktemp("net"))
    monkeypatch.setenv("HOME", str(laptop.home))
    monkeypatch.setenv(PROBE_SECONDS, laptop.env[PROBE_SECONDS])
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    yield laptop
    laptop.close()
