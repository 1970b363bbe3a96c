"""/v1/evaluate: values, derivatives, integrals and bands."""

from dataclasses import replace

import numpy as np

from polyfitd.deadline import Deadline
from polyfitd.numerics.arrays import require_finite
from polyfitd.operations.polynomial import Polynomial
from polyfitd.schemas.answers import EvaluateReply
from polyfitd.schemas.evaluation import DEFAULT_CONFIDENCE, Evaluate, EvaluateRequest


def evaluate(request: EvaluateRequest, deadline: Deadline) -> EvaluateReply:
    return answer_evaluation(Polynomial.of(request), request, DEFAULT_CONFIDENCE, deadline, "")


def answer_evaluation(
    polynomial: Polynomial, question: Evaluate, confidence: float, deadline: Deadline, place: str
) -> EvaluateReply:
    reached = x = polynomial.axis.numbers(question.x, f"{place}/x")
    if question.integral_from is None:
        y = replace(polynomial, series=polynomial.series.derivative(question.derivative)).values(x, deadline)
    else:
        start = polynomial.axis.number(question.integral_from, f"{place}/integral_from")
        y = require_finite(polynomial.series.integrals(start, x, deadline), "An integral", "Use a shorter interval.")
        reached = np.append(x, start)
    reply = EvaluateReply(y=y + 0.0, warnings=polynomial.extrapolation(reached, "Some x are"))
    if question.bands:
        bands = polynomial.bands(x, y, question.confidence or confidence, question, deadline)
        vars(reply).update(vars(bands))
        reply.warnings += polynomial.why_no_intervals(question)
    return reply
