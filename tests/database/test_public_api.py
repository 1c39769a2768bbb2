"""`help()` explains the Python API, and its examples are true."""

import doctest
import inspect
import re

import pytest

import tastesim
from tastesim import row_types
from tastesim.database import Overview, Sharing

METHODS = {
    name: method
    for name, method in inspect.getmembers(tastesim.Database, callable)
    if not name.startswith("_")
} | {"connect": tastesim.connect}


def run_example(name, db):
    text = inspect.getdoc(METHODS[name])
    example = doctest.DocTestParser().get_doctest(text, {"db": db}, name, None, None)
    return doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)


@pytest.mark.parametrize("name", METHODS)
def test_a_method_documents_its_parameters_and_has_a_true_example(name, bands_file):
    text, signature = inspect.getdoc(METHODS[name]), inspect.signature(METHODS[name])
    undocumented = [
        each
        for each in signature.parameters
        if each != "self" and not re.search(rf"^    [\w*, ]*\b{each}\b[\w, ]*:", text, re.MULTILINE)
    ]
    assert not undocumented
    # The summary of a method for the page is often all that there is to say of its result.
    is_for_the_page = name in {*vars(Overview), *vars(Sharing)}
    assert "Returns:" in text or signature.return_annotation in (None, "None") or is_for_the_page
    with tastesim.connect(bands_file) as db:
        failed, tried = run_example(name, db)
    assert (failed, tried > 0) == (0, True)


def test_every_type_that_a_method_returns_is_exported():
    returned = " ".join(str(inspect.signature(each).return_annotation) for each in METHODS.values())
    names = set(re.findall(r"\b[A-Z]\w+", returned)) - {"Any", "None", "Database"}
    assert names <= set(dir(row_types)) <= set(dir(tastesim))
    assert tastesim.Rows is row_types.Rows


def rubbish_for(parameter):
    """Values that no caller can have meant."""
    values = [object(), [object()], {object(): object()}, b"\xff"]
    if isinstance(parameter.default, bool):
        return [*values, "no", 1.5]
    return [*values, "many", 1.5] if parameter.annotation in (int, "int") else values


def faults_with_rubbish(method, values, keywords):
    """Spoil each argument of a valid call in turn. Each must be refused for being what it is."""
    signature = inspect.signature(method)
    for name, parameter in signature.parameters.items():
        for rubbish in rubbish_for(parameter) * (parameter.kind is not parameter.VAR_KEYWORD):
            call = signature.bind(*values, **keywords)
            call.apply_defaults()
            is_spread = parameter.kind is parameter.VAR_POSITIONAL
            call.arguments[name] = (rubbish,) if is_spread else rubbish
            try:
                answer = method(*call.args, **call.kwargs)
                if isinstance(answer, tastesim.Stream | tastesim.Export):
                    list(answer)
            except tastesim.UnknownNameError:
                yield f"{name}={rubbish!r} was taken for a name"
            except tastesim.InputError:
                continue
            except Exception as error:
                yield f"{name}={rubbish!r} raised {error!r}"
            else:
                yield f"{name}={rubbish!r} was accepted"


@pytest.mark.parametrize("name", sorted(METHODS.keys() - {"close"}))
def test_a_value_of_the_wrong_type_is_a_tastesim_error(name, bands_file, monkeypatch):
    """The valid call is the first in the method's own example."""
    with tastesim.connect(bands_file) as db:
        owner = tastesim if name == "connect" else db
        method, faults = getattr(owner, name), []

        def spoiled_first(*values, **keywords):
            monkeypatch.setattr(owner, name, method)
            faults.append(list(faults_with_rubbish(method, values, keywords)))
            return method(*values, **keywords)

        monkeypatch.setattr(owner, name, spoiled_first)
        failed = run_example(name, db).failed
    [found] = faults
    assert not found, "\n".join(found)
    assert not failed, "A refused call changed something."
