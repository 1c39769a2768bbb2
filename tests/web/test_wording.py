import pytest

from tastesim.errors import InputError, StorageError
from tastesim.messages import command, hint, location, option
from tastesim.results import Change
from tastesim.web.responses import short_names
from tastesim.web.wording import GUEST_PAGE, HOST_PAGE

ERROR = InputError(
    'No "--k" for ' + option("k") + ".",
    hint("run " + command("train"), "use " + option("method", "users")),
    hint("name another " + option("db")),
)


def test_the_page_names_controls_that_its_reader_has():
    cause = 'No "--k" for “Neighbours”.'
    assert HOST_PAGE.failure(ERROR) == (
        f"{cause} Run “Train” under Models, or use the method “Many people”."
    )
    assert GUEST_PAGE.failure(ERROR) == f"{cause} Use the method “Many people”."


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (ERROR, 'No "--k" for k. Run POST /api/train, or use method=users.'),
        (StorageError(location("/srv/a.db") + " is full."), "The database is full."),
        (
            InputError("Too high.", hint("use " + command("config", "scale", 1, 10))),
            "Too high. Use `tastesim config scale 1 10` on the server.",
        ),
    ],
)
def test_the_api_names_parameters_and_routes(client, seeded, monkeypatch, error, said):
    def fail(*arguments):
        raise error

    monkeypatch.setattr(seeded, "stats", fail)
    assert client.get("/api/stats").json()["message"] == said


def test_a_message_inside_a_row_is_worded_too(client, seeded, monkeypatch):
    done = Change("forget", "A", None, None, None, True, "Now run " + command("train") + ".")
    monkeypatch.setattr(seeded, "forget", lambda *arguments, **options: done)
    [row] = client.post("/api/forget", json={"user": "A"}).json()["results"]
    assert row["message"] == "Now run POST /api/train."


@pytest.mark.parametrize(
    "labels",
    [
        {"Alexandra Martinez": "Alexandra M", "Student number 12": "Student 12"},
        {"Alexandra Martinez": "A Martinez", "Alexandra Marshall": "A Marshall"},
        {"Sam Rodriguez": "S Rodriguez", "Sam Roe": "Sam Roe", "Sam (earlier)": "Sam (earli…"},
        {"student.one@school": "stud…t.one@", "student.only@school": "stud…t.only"},
    ],
)
def test_a_short_name_tells_its_owner_from_the_others(labels):
    assert short_names(labels, 11) == labels
