"""The quick reading of a list of numbers gives Python's own floats, or leaves the list to the general parser."""

import json

import numpy as np
import pytest

from polyfitd.formats.json.reader import _plain_numbers


def test_every_number_is_rounded_as_python_rounds_it():
    random = np.random.default_rng(0)
    floats = random.integers(0, 0x7FF0 << 48, 3000).view(float).tolist()
    texts = [form % value for value in floats for form in ("%r", "-%.25e", "%.5E")]
    texts += [str(value) for value in random.integers(-(2**63), 2**63, 1000).tolist()]
    texts += ["5e-324", "2.4703282292062328e-324", "1e-999", "9007199254740993", "18446744073709551615"]
    texts += ["9007199254740993.00000000000000000000001", "0." + "0" * 400 + "1e400"]
    assert _plain_numbers(f"[{', '.join(texts)}]".encode(), False).tolist() == list(map(float, texts))


@pytest.mark.parametrize("text", ["[]", "[ ]", "[1]"])
def test_the_shortest_columns(text):
    assert _plain_numbers(text.encode(), False).tolist() == json.loads(text)


def test_pairs():
    assert _plain_numbers(b"[ [1, 2e0],\r\n\t[-3.5, 4] ]", True).tolist() == [[1, 2], [-3.5, 4]]


@pytest.mark.parametrize("text", ["[1,[2]]", "[1,{}]", "[1,]", "[1 2]", "[01]", "[1e999]", "[1,NaN]", "[1]]", "[\xff]"])
def test_what_is_no_column_is_left(text):
    assert _plain_numbers(text.encode("latin-1"), False) is None


@pytest.mark.parametrize("text", ["[]", "[1,2]", "[[1],[2,3,4]]", "[[1,2],3,4]", "[[[1],2]]", "[[1,]]", "[[1,2]3]"])
def test_what_is_no_list_of_pairs_is_left(text):
    assert _plain_numbers(text.encode(), True) is None
