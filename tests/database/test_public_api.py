"""`help()` explains the Python API, and its examples are true."""

import doctest
import inspect
import re

import pytest

import tastesim
from tastesim import row_types

METHODS = {
    name: method
    for name, method in inspect.getmembers(tastesim.Database, callable)
    if not name.startswith("_")
} | {"connect": tastesim.connect}


@pytest.mark.parametrize("name", METHODS)
def test_a_method_documents_its_parameters_and_has_a_true_example(name, bands_file):
    text, signature = inspect.getdoc(METHODS[name]), inspect.signature(METHODS[name])
    undocumented = [
        each
        for each in signature.parameters
        if each != "self" and not re.search(rf"^    [\w*, ]*\b{each}\b[\w, ]*:", text, re.MULTILINE)
    ]
    assert not undocumented
    assert "Returns:" in text or signature.return_annotation in (None, "None")
    with tastesim.connect(bands_file) as db:
        example = doctest.DocTestParser().get_doctest(text, {"db": db}, name, None, None)
        failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert (failed, tried > 0) == (0, True)


def test_every_type_that_a_method_returns_is_exported():
    returned = " ".join(str(inspect.signature(each).return_annotation) for each in METHODS.values())
    names = set(re.findall(r"\b[A-Z]\w+", returned)) - {"Any", "None", "Database"}
    assert names <= set(row_types.__all__) <= set(dir(tastesim))
    assert tastesim.Rows is row_types.Rows


WRONG = [object(), 1.5, ["x"], {"x": object()}, b"x", True]
USUAL = {
    "user": "Hailey",
    "item": "Phoenix",
    "a": "Hailey",
    "b": "Sam",
    "rating": 4,
    "kind": "view",
}


@pytest.mark.parametrize("name", sorted(METHODS.keys() - {"connect", "close"}))
def test_a_value_of_the_wrong_type_is_a_tastesim_error(name, bands_file):
    parameters = list(inspect.signature(METHODS[name]).parameters.values())[1:]
    needed = {p.name: USUAL.get(p.name, "Sam") for p in parameters if p.default is p.empty}
    spread = [needed.pop(p.name) for p in parameters if p.kind is p.VAR_POSITIONAL]
    crashes = {}
    with tastesim.connect(bands_file) as db:
        for parameter in parameters:
            for value in WRONG:
                is_spread = parameter.kind is parameter.VAR_POSITIONAL
                keywords = needed if is_spread else needed | {parameter.name: value}
                arguments = [value] if is_spread else spread if name == "recommend" else []
                try:
                    getattr(db, name)(*arguments, **keywords)
                except tastesim.TastesimError:
                    continue
                except Exception as error:
                    crashes[parameter.name] = f"{value!r}: {error!r}"
    assert not crashes
