"""Files that are read-only, damaged or someone else's."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path, PureWindowsPath

import pytest

import tastesim
from fault_tools import (
    Child,
    client,
    command,
    drop_privileges,
    files_in,
    query,
    script,
    write_ratings,
)
from tastesim.storage.sqlite.file import require_local
from tastesim.temporary_files import whole_file

READS = [("recommend", "Hailey"), ("sql", "SELECT * FROM named_ratings"), ("backup", "copy.db")]
WRITES = [("rate", "Hailey", "Phoenix", 2), ("seed",), ("import", "in.csv"), ("forget", "Sam")]


def overwrite(path, start, data):
    with open(path, "r+b") as file:
        file.seek(start)
        file.write(data)


def wreck(path, name):
    [(page,)] = query(path, f"SELECT rootpage FROM sqlite_master WHERE name = '{name}'")
    overwrite(path, (page - 1) * 4096, b"\xa5" * 4096)


def anew(make):
    return lambda path: (path.unlink(), make(path))


def revision(value):
    return lambda path: script(path, f"UPDATE tastesim_version SET version_num = '{value}'")


UNUSABLE = {
    "text": (lambda path: path.write_text("user,item,rating\n" * 99), "is not a database"),
    "one byte": (lambda path: path.write_text("\n"), "is not a database"),
    "no header": (lambda path: overwrite(path, 0, bytes(100)), "is not a database"),
    "named pipe": (anew(os.mkfifo), "is not a database"),
    "folder": (anew(Path.mkdir), "is a folder"),
    "link to itself": (anew(lambda path: path.symlink_to(path)), "cannot be opened"),
    "half": (lambda path: os.truncate(path, path.stat().st_size // 2), "is damaged"),
    "end cut off": (lambda path: os.truncate(path, path.stat().st_size - 512), "is damaged"),
    "schema page": (lambda path: overwrite(path, 100, b"\xa5" * 900), "is damaged"),
    "ratings page": (lambda path: wreck(path, "ratings"), "is damaged"),
    "same names": (anew(lambda path: script(path, "CREATE TABLE users (id)")), "another program"),
    "other names": (
        anew(lambda path: script(path, "PRAGMA journal_mode = WAL; CREATE TABLE notes (id)")),
        "another program",
    ),
    "newer": (revision("9999"), "newer tastesim"),
    "no revision": (lambda path: script(path, "DELETE FROM tastesim_version"), "does not say"),
}


@pytest.mark.parametrize("kind", UNUSABLE)
def test_an_unusable_file_has_its_message_and_is_left_untouched(bands_file, kind):
    spoil, message = UNUSABLE[kind]
    spoil(bands_file)
    write_ratings("in.csv", [("Zed", "Phoenix", 2)])
    before = files_in(".")
    for call in [*READS, *WRITES, *([] if kind == "ratings page" else [("upgrade",)])]:
        assert message in command(*call, "--db", bands_file, code=1).err, call
        assert files_in(".") == before, call


def test_damage_that_few_questions_touch_is_not_backed_up_as_sound(bands_file):
    wreck(bands_file, "tastesim_item_weights")
    before = files_in(".")
    assert "Phoenix" in command("recommend", "Hailey", "--db", bands_file).out
    reading = ("sql", "SELECT * FROM tastesim_item_weights")
    for call in [("backup", "copy.db"), ("train",), reading]:
        assert "is damaged" in command(*call, "--db", bands_file, code=1).err
        assert files_in(".") == before


def test_bytes_changed_within_a_name_are_damage(bands_file):
    bands_file.write_bytes(bands_file.read_bytes().replace(b"Veronica", b"Ver\xffnica"))
    assert "is damaged" in command("recommend", "Hailey", "--db", bands_file, code=1).err


def test_an_empty_file_is_filled_only_by_a_command_that_creates():
    Path("tastesim.db").touch()
    for call in [*READS, ("forget", "Sam"), ("upgrade",)]:
        assert "is empty" in command(*call, code=1).err
        assert files_in(".") == {"tastesim.db": b""}
    command("seed")
    assert list(files_in(".")) == ["tastesim.db"]


@pytest.mark.parametrize("name", ["a b?mode=ro#c%20.db", "caf\udce9.db", "~nobody-at-all.db"])
def test_odd_file_names(bands_file, name):
    bands_file.rename(name)
    command("rate", "Zed", "Phoenix", 2, "--db", name)
    assert list(files_in(".")) == [name]


def test_a_network_path_on_windows_is_refused_by_name():
    for remote in (r"\\school\home\class.db", r"\\?\UNC\school\home\class.db"):
        with pytest.raises(tastesim.StorageError, match="network drive"):
            require_local(PureWindowsPath(remote), remote)
    for local in (r"C:\Users\class.db", r"\\?\C:\Users\class.db"):
        require_local(PureWindowsPath(local), local)


def test_a_backup_is_as_private_as_the_database(bands_file):
    bands_file.chmod(0o600)
    command("backup", "copy.db", "--db", bands_file)
    assert Path("copy.db").stat().st_mode & 0o777 == 0o600


@pytest.fixture
def public_file(bands_file):
    """In a folder that any user can reach. Modules load now, as the child may not read them."""
    with tastesim.connect(bands_file) as db:
        db.recommend("Hailey"), db.sql("SELECT 1"), db.stats(), db.seed(), db.export("out.csv")
    with tempfile.TemporaryDirectory() as folder:
        yield Path(shutil.copy(bands_file, folder))


@pytest.mark.parametrize(("file", "folder"), [(0o444, 0o777), (0o666, 0o555), (0o444, 0o555)])
def test_a_read_only_file_or_folder_answers_and_refuses_writes(public_file, file, folder):
    public_file.chmod(file)
    public_file.parent.chmod(folder)
    before, where = files_in(public_file.parent), ("--db", public_file)
    for call in [*READS[:2], ("export",), ("sql", "SELECT * FROM recommendations")]:
        assert "Phoenix" in command(*call, *where, before=drop_privileges).out
    for call in [WRITES[0], ("seed", "thrillers"), ("sql", "--write", "DELETE FROM ratings")]:
        assert "read-only" in command(*call, *where, before=drop_privileges, code=1).err
    assert files_in(public_file.parent) == before


@pytest.mark.parametrize("index", ["kept", "lost"])
def test_a_read_only_folder_answers_from_the_log_of_a_killed_writer(public_file, index):
    def write_and_vanish():
        db = tastesim.connect(public_file)
        db.rate("Zed", "Phoenix", 2)
        os.kill(os.getpid(), 9)

    Child(write_and_vanish).wait()
    if index == "lost":
        os.remove(f"{public_file}-shm")
    for path in [*public_file.parent.iterdir(), public_file.parent]:
        path.chmod(0o555)
    before = files_in(public_file.parent)
    assert "Zed" in command(*READS[1], "--db", public_file, before=drop_privileges).out
    assert files_in(public_file.parent) == before


def test_the_shell_reads_a_read_only_folder_as_the_manual_says(public_file):
    if not shutil.which("sqlite3"):
        pytest.skip("sqlite3 is not installed")
    public_file.parent.chmod(0o555)
    first = "SELECT item_name FROM recommendations WHERE user_name = 'Hailey' AND rank = 1"

    def ask():
        drop_privileges()
        return subprocess.check_output(["sqlite3", f"file:{public_file}?immutable=1", first])

    assert Child(ask).wait() == b"Phoenix\n"


def test_a_read_without_locks_notices_its_owner_writing(bands_file, monkeypatch):
    os.utime(bands_file, (0, 0))
    monkeypatch.setattr(os, "access", lambda *_: False)
    with tastesim.connect(bands_file) as db:
        with pytest.raises(tastesim.UnavailableError, match="Ask again"), db.store.reading():
            script(bands_file, "DELETE FROM ratings")
        assert db.stats().ratings == 0
        with client(bands_file) as owner:
            owner.execute("INSERT INTO named_ratings VALUES ('Zed', 'Phoenix', 2, NULL)")
            assert db.stats().ratings == 1


@pytest.mark.parametrize(
    ("database", "replaced", "expected"),
    [(0o640, None, 0o640), (0o600, 0o644, 0o600), (0o644, 0o600, 0o600), (None, None, 0o600)],
)
def test_a_written_file_is_no_more_readable_than_its_sources(database, replaced, expected):
    like, target = Path("like"), Path("target")
    for path, mode in ((like, database), (target, replaced)):
        if mode:
            path.touch()
            path.chmod(mode)
    with whole_file(target, like if database else None) as draft:
        assert draft.stat().st_mode & 0o777 & ~expected == 0
    assert target.stat().st_mode & 0o777 == expected


def test_an_old_sqlite_is_named_and_the_file_not_called_damaged(bands_file, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    for call in (READS[0], WRITES[0]):
        message = command(*call, "--db", bands_file, code=1).err
        assert "needs SQLite 3.35 or later, and this Python has 3.34.1" in message
