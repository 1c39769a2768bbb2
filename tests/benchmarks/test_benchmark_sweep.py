import re

from benchmarks.sweep import sweeping
from benchmarks.sweep.calls import Call
from benchmarks.sweep.interfaces import words_of
from tastesim.cli import cli


def test_the_sweep_can_make_every_command(tmp_path, monkeypatch):
    monkeypatch.setattr(sweeping, "RUNS", 1)
    names = ["python", "view", "http"]
    timings = sweeping.sweep(tmp_path / "sweep.db", None, names, list(cli.commands), slow=True)
    assert [(timing.call, timing.failure) for timing in timings if timing.failure] == []
    made = {re.match(r"`(\w+)", timing.call)[1] for timing in timings}
    assert made == set(cli.commands) - {"import"}  # `seed` stands in for it


def test_names_cannot_become_options():
    call = Call("recommend", {"user": ["-n", "Sam"]}, {"given": {"-x": 5}, "all": True})
    assert words_of(call) == ["recommend", "--given=-x=5", "--all", "--", "-n", "Sam"]
