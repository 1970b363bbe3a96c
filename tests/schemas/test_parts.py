import pickle

import numpy as np
import pytest

from polyfitd.formats.json.writer import dumps
from polyfitd.schemas.answers import Crossing, InvertReply, Notice, SampledCurve, Solutions


def test_an_unset_field_reads_as_none_and_is_not_written():
    curve = SampledCurve(x=np.zeros(1), y=np.ones(1), confidence_low=None)
    assert curve.truth is None
    assert dumps(curve) == b'{"x":[0.0],"y":[1.0],"confidence_low":null}'
    assert repr(Notice(code="poor_fit", message="m")) == "Notice(code='poor_fit', message='m')"


def test_solutions_are_a_sequence_and_pickle():
    x, gappy = np.array([1.0, 2, 3]), np.array([0.5, np.nan, 0.5])
    solutions = Solutions(3, np.array([0, 0, 2]), x, gappy, gappy, gappy)
    one, two, three = (Crossing(x=a, low=b, high=b, standard_error=b) for a, b in [(1, 0.5), (2, None), (3, 0.5)])
    expected = [[one, two], [], [three]]
    for index in 0, 1, -1, -3, slice(None), slice(1, 99), slice(2, 1), slice(None, None, -2):
        assert solutions[index] == expected[index]
    assert list(solutions) == expected
    with pytest.raises(IndexError):
        solutions[3]
    assert pickle.loads(pickle.dumps(InvertReply(solutions=solutions, warnings=[]))).solutions == expected
