"""/v1/evaluate: values, derivatives, integrals and bands."""

from dataclasses import replace

import numpy as np

from polyfitd.numerics.arrays import require_finite
from polyfitd.operations.budget import Budget
from polyfitd.operations.polynomial import Polynomial
from polyfitd.schemas.answers import EvaluateReply
from polyfitd.schemas.evaluation import DEFAULT_CONFIDENCE, Evaluate, EvaluateRequest


def evaluate(request: EvaluateRequest, budget: Budget) -> EvaluateReply:
    reserve_evaluation(request, budget)
    polynomial = Polynomial.of(request)
    budget.expect_work(evaluation_work(request, len(polynomial.series.coefficients)))
    return answer_evaluation(polynomial, request, DEFAULT_CONFIDENCE, budget, "")


def reserve_evaluation(question: Evaluate, budget: Budget) -> None:
    budget.reserve(samples=len(question.x), reply_values=len(question.x) * (5 if question.bands else 1))


def evaluation_work(question: Evaluate, terms: int) -> float:
    return len(question.x) * terms * (1 if question.integral_from is None else terms) * 3e-9


def answer_evaluation(
    polynomial: Polynomial, question: Evaluate, confidence: float, budget: Budget, place: str
) -> EvaluateReply:
    reached = x = polynomial.axis.numbers(question.x, f"{place}/x")
    if question.integral_from is None:
        y = replace(polynomial, series=polynomial.series.derivative(question.derivative)).values(x, budget.deadline)
    else:
        start = polynomial.axis.number(question.integral_from, f"{place}/integral_from")
        y = require_finite(
            polynomial.series.integrals(start, x, budget.deadline), "An integral", "Use a shorter interval."
        )
        reached = np.append(x, start)
    reply = EvaluateReply(y=y + 0.0, warnings=polynomial.extrapolation(reached, "Some x are"))
    if question.bands:
        bands = polynomial.bands(x, y, question.confidence or confidence, question, budget.deadline)
        vars(reply).update(vars(bands))
        reply.warnings += polynomial.why_no_intervals(question)
    return reply
