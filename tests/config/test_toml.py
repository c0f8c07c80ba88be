import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from dad.config import toml
from dad.errors import DadError

SAVED_AS = {
    "plain": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
}
TEXT = '# Mine\nfirst = 1  # why\nlong = """\na\nb"""\n\n[table]\nkey = "é"\n'


@pytest.fixture
def file(tmp_path):
    return tmp_path / "file.toml"


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize("text", [TEXT, TEXT.rstrip()], ids=["ended", "unended"])
def test_a_file_reads_the_same_and_keeps_its_form_however_it_was_saved(file, save, text):
    file.write_bytes(save(text))
    assert toml.read(str(file)).data == {"first": 1, "long": "a\nb", "table": {"key": "é"}}
    with toml.edit(str(file)) as document:
        document["first"] = 2
        document["table"]["new"] = True
    assert file.read_bytes() == save(TEXT.replace("= 1", "= 2") + "new = true\n")


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (b"a = 1\nb = claude\n", ":2: not valid TOML"),
        (b'a = 1\n\nb = """open\nmore\nmore\n', ":3: not valid TOML"),
        (b'a = "claude\nb = 1\n', ":1: not valid TOML .a quote is still open"),
        (b"a = [1,\n2\n\nb = 1\n", ":1: not valid TOML"),
        (b"[[t]]\na = 1\n[[t]]\na = 1\nb = 1\na = 2\n\n\n", ":6: 'a' is defined twice"),
        (b"[t]\n[u]\n[t]\na = 1\n", ":3: 't' is defined twice"),
        (b"a = 1\n<<<<<<< HEAD\n", ":2: not valid TOML"),
        (b"a = 1\n# caf\xe9\n", ":2: this is not UTF-8"),
        (b"#" * (1 << 20) + b"\n", " is over the limit"),
    ],
    ids=["bare", "string", "quote", "array", "key", "table", "conflict", "latin", "huge"],
)
def test_a_broken_file_is_explained_and_never_replaced(file, content, error):
    file.write_bytes(content)
    with pytest.raises(DadError, match=f"file.toml{error}"):
        toml.read(str(file))
    with pytest.raises(DadError, match=f"file.toml{error}"), toml.edit(str(file)) as document:
        document["new"] = 1
    assert file.read_bytes() == content


def test_lines_are_found_past_text_that_looks_like_toml(file):
    file.write_text(
        "[[a]]\ntext = '''\n[[a]]\nx = 1 \"'''\nlist = [\n  [1], # ]\n]\n"
        '[[a]]\n[[a.b]]\n[[a.b]]\n"x = ]" = 1\ny.z = { k = 1 }\n'
    )
    read = toml.read(str(file))
    places = [("a", 0, "list"), ("a", 1), ("a", 1, "b", 1, "x = ]"), ("a", 1, "b", 1, "y", "z", "k")]
    assert [read.problem(where, "").line for where in places] == [5, 8, 11, 12]


def test_an_edit_goes_through_a_link_and_keeps_the_mode(file, tmp_path):
    real = tmp_path / "dotfiles" / "real.toml"
    real.parent.mkdir()
    real.write_text("a = 1\n")
    real.chmod(0o640)
    file.symlink_to(real)
    with toml.edit(str(file)) as document:
        document["a"] = 2
    assert file.is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("a = 2\n", 0o640)
    assert os.listdir(real.parent) == ["real.toml"]


def test_racing_edits_all_count(file):
    def count(_):
        with toml.edit(str(file)) as document:
            document["count"] = document.get("count", 0) + 1

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(count, range(40)))
    assert toml.read(str(file)).data == {"count": 40}


def test_a_pipe_is_refused_rather_than_waited_on(file):
    os.mkfifo(file)
    with pytest.raises(DadError, match="not a regular file"):
        toml.read(str(file))
