"""What a request asks for: its sizes, which the settings limit, and an upper estimate of its seconds of work."""

from collections.abc import Collection, Sequence

from polyfitd.fitting.calculus import MOST_DERIVATIVES
from polyfitd.fitting.dataset import Dataset, OwnQuestions
from polyfitd.fitting.results import refuse_idle_options
from polyfitd.refusal import Refusal, check_size, invalid
from polyfitd.schemas.base import Schema
from polyfitd.schemas.evaluation import Evaluate, EvaluateRequest, Invert, InvertRequest
from polyfitd.schemas.fit import DEFAULT_DESCENT, REWEIGHTED_LOSSES, FitOptions, FitRequest, SummaryRequest
from polyfitd.schemas.generator import GeneratorSpec
from polyfitd.schemas.scalars import MAX_ORDER
from polyfitd.schemas.transform import TransformSpec
from polyfitd.settings import Settings

_NUMBERS_IN_ANY_FIT = 25
_NUMBERS_IN_A_SOLUTION = 4
_NUMBERS_IN_ANY_ROW = 6
_MOST_ANSWERS = 1000  # for each series in a table of results, where each is a column
_SECONDS_FOR_A_FIT, _SECONDS_FOR_A_ROW = 3e-5, 4e-6
_SECONDS_TO_WRITE_A_NUMBER = 3e-8
_MOST_ROBUST_PASSES = 100
_BFGS_EPOCHS, _OTHER_EPOCHS = 1000, 200_000  # of a descent that is left to settle


class Demand:
    """Making one refuses a request that is past a limit, before any of its work is done."""

    def __init__(self, request: Schema, datasets: Sequence[Dataset], settings: Settings, wants_results: bool) -> None:
        self._settings = settings
        self.points = self.samples = self.reply_values = 0
        self.seconds = 0.0
        self.iterating_seconds = 0.0  # on top of those, if no iteration settles early
        if isinstance(request, FitRequest) and request.generator:
            self._add_generator(request.generator, 2 * request.residuals)
            self._add_fits(request, 1, request.generator.n)
        elif isinstance(request, FitRequest) and request.summaries:
            self.points = sum(len(dataset.y) for dataset in datasets)
            self._add_fits(request.model_copy(update={"residuals": False}), 1, self.points)
        elif isinstance(request, FitOptions) and wants_results:
            for own in (own for dataset in datasets for own in dataset.questions.values()):
                name = "evaluate" if own.evaluate else "invert"
                detail = f"A series' own `{name}` needs `format` json. For a table of results, ask it of all series."
                raise invalid(f"{own.place}/{name}", detail)
            self.points = sum(len(dataset.y) for dataset in datasets)
            self._add_results(request, sum(len(dataset.offsets) - 1 for dataset in datasets))
        elif isinstance(request, FitOptions):
            for dataset in datasets:
                self.points += len(dataset.y)
                series = len(dataset.offsets) - 1 - len(dataset.faults)
                self._add_fits(request, series, len(dataset.y), dataset.questions.values())
        elif isinstance(request, SummaryRequest):
            self.points = sum(len(dataset.y) for dataset in datasets)
            self.seconds = 2e-9 * self.points * ((request.order or MAX_ORDER) + 1)
        elif isinstance(request, GeneratorSpec):
            self._add_generator(request, 3)
        elif isinstance(request, EvaluateRequest):
            self._add_evaluation(request, 1, request.terms, request.model.transform if request.model else None)
        elif isinstance(request, InvertRequest):
            self._add_inversion(request, 1, request.terms)
        if isinstance(request, FitOptions):
            for dataset in (each for each in datasets if each.x_sigma is not None):
                self._add_errors_in_x(request.highest_order + 1, len(dataset.offsets) - 1, len(dataset.y))
        if isinstance(request, FitRequest | SummaryRequest) and request.summaries:
            self.seconds += sum(5e-5 + 5e-8 * each.order**3 for each in request.summaries)
        self.seconds += self.reply_values * _SECONDS_TO_WRITE_A_NUMBER
        check_size(self.points, "points", settings.max_points, "max_points", "Send fewer in each request.")
        what = "curve samples, evaluations and inversions"
        check_size(self.samples, what, settings.max_samples, "max_samples", "Ask for fewer in each request.")
        self.add_solutions(0)

    def add_solutions(self, count: int) -> None:
        """The solutions of an inversion are the one size that is known only once the work is under way."""
        self.reply_values += _NUMBERS_IN_A_SOLUTION * count
        check_size(
            self.reply_values,
            "numbers in the reply",
            self._settings.max_reply_values,
            "max_reply_values",
            "Ask for less in each request; in JSON, set `residuals: false` or leave out `diagnostics`.",
        )

    def _add_generator(self, spec: GeneratorSpec, columns_in_reply: int) -> None:
        self.points += spec.n
        self.reply_values += columns_in_reply * spec.n
        self.seconds += 1e-4 + 1e-7 * spec.n

    def _add_fits(self, options: FitOptions, series: int, points: int, own: Collection[OwnQuestions] = ()) -> None:
        """`points` is the total of all the series."""
        terms, curve = options.highest_order + 1, options.sampled_curve
        samples = series * curve.samples if curve else 0
        per_point = options.residuals + options.diagnostics * (4 if options.loss in REWEIGHTED_LOSSES else 3)
        per_series = 2 * terms * (terms + 3) + _NUMBERS_IN_ANY_FIT
        self.samples += samples
        self.reply_values += points * per_point + samples * (7 if options.bands else 2) + series * per_series
        solving, iterating = _solving_seconds(options, terms, series, points, _SECONDS_FOR_A_FIT)
        self.seconds += solving
        self.iterating_seconds += iterating
        self.seconds += 2e-9 * terms**2 * (samples * options.bands + points * options.diagnostics)
        if options.calibration:
            self.reply_values += 2 * points + 10 * series
            self.seconds += solving + _calibration_seconds(terms, series, points)
        if options.extrema or options.float32:
            self._add_extrema(series, terms, 6 * terms)
            self.seconds += series * options.float32 * (3e-4 + 6e-5 * terms)
        for each in own:
            if each.evaluate:
                self._add_evaluation(each.evaluate, 1, terms, options.transform)
            if each.invert:
                self._add_inversion(each.invert, 1, terms)
        if options.evaluate:
            self._add_evaluation(
                options.evaluate, series - sum(bool(each.evaluate) for each in own), terms, options.transform
            )
        if options.invert:
            self._add_inversion(options.invert, series - sum(bool(each.invert) for each in own), terms)

    def _add_errors_in_x(self, terms: int, series: int, points: int) -> None:
        one_pass = series * (4e-5 + 1e-8 * terms**3) + points * (1e-7 + 5e-9 * terms**2)
        self.seconds += 6 * one_pass
        self.iterating_seconds += _MOST_ROBUST_PASSES * one_pass

    def _add_results(self, options: FitOptions, series: int) -> None:
        """A table of results, which has no Python object for each series, and so costs far less than JSON."""
        refuse_idle_options(options)
        terms, evaluate, invert = options.highest_order + 1, options.evaluate, options.invert
        values, solutions = len(evaluate.x) if evaluate else 0, len(invert.y) if invert else 0
        fix = "Ask for fewer, or for JSON."
        check_size(values + solutions, "evaluations and inversions", _MOST_ANSWERS, "the width of a table", fix)
        # Every series may have one of each, whatever `max_samples` is.
        self.samples += series * (max(0, values - 1) + max(0, solutions - 1))
        answers = values * (4 if evaluate and evaluate.bands else 1) + 3 * solutions
        self.reply_values += series * (_NUMBERS_IN_ANY_ROW + 2 * terms + answers)
        self.seconds, self.iterating_seconds = _solving_seconds(options, terms, series, self.points, _SECONDS_FOR_A_ROW)
        if options.calibration:
            self.reply_values += 8 * series
            self.seconds = 2 * self.seconds + _calibration_seconds(terms, series, self.points)
        self.seconds += 1e-4 * answers + series * (3e-9 * values * terms**2 + solutions * (1e-6 + 2e-7 * terms**3))
        if evaluate and options.transform:
            self.seconds += _calculus_seconds(evaluate, terms, 1, series * values)
        if options.extrema:
            self._add_extrema(series, terms, 10)

    def _add_extrema(self, series: int, terms: int, numbers: int) -> None:
        self.reply_values += series * numbers
        self.seconds += 5e-4 + series * (2e-5 + 3e-8 * terms**4)

    def _add_evaluation(self, question: Evaluate, series: int, terms: int, transform: TransformSpec | None) -> None:
        count = series * len(question.x)
        self.samples += count
        self.reply_values += count * (6 if question.bands else 1)
        is_quadratic = question.bands or question.integral_from is not None
        self.seconds += 3e-5 * series + 3e-9 * count * terms * (terms if is_quadratic else 1)
        self.seconds += _calculus_seconds(question, terms, series, count) if transform else 0

    def _add_inversion(self, question: Invert, series: int, terms: int) -> None:
        self.samples += series * len(question.y)
        self.seconds += series * (5e-5 + (1 + len(question.y)) * (2e-6 + 1e-7 * terms**3))


def _calculus_seconds(question: Evaluate, terms: int, calls: int, count: int) -> float:
    """What a transform adds to `count` derivatives or integrals."""
    curves = 1 + terms * question.bands
    if question.integral_from is not None:
        return curves * (3e-4 * calls + 3e-7 * terms * count) + 1e-8 * count * terms**3
    order = min(question.derivative, MOST_DERIVATIVES)
    return curves * terms * order * (1e-5 * calls + 1e-9 * count * (order + 20))


def _calibration_seconds(terms: int, series: int, points: int) -> float:
    """Besides the fit of the next order."""
    return series * (5e-4 + 1e-7 * terms**3) + points * (5e-7 + 2e-8 * terms**2)


def _solving_seconds(options: FitOptions, terms: int, series: int, points: int, overhead: float) -> tuple[float, float]:
    """What is sure to be needed, and the most that iterations add. `overhead` is the seconds for any series."""
    one_pass = series * (overhead + 1e-8 * terms**3) + 2e-9 * points * terms
    seconds = one_pass * (terms if options.order == "auto" else 1)
    if options.ridge or options.fixed or options.through or not options.intercept:
        rows = terms if options.ridge else len(options.through or ()) + len(options.held)
        seconds += series * (terms if options.order == "auto" else 1) * (1e-4 + terms**2 * (3.5e-6 + 5e-7 * rows))
    if options.method == "gradient_descent":
        descent = options.gradient_descent or DEFAULT_DESCENT
        extra_steps = points / descent.batch_size if descent.batch_size else 0
        is_bfgs = descent.optimizer in (None, "bfgs") and descent.basis == "orthogonal" and not descent.learning_rate
        epochs = descent.epochs or (_BFGS_EPOCHS if is_bfgs else _OTHER_EPOCHS)
        return seconds, epochs * (one_pass + 3e-5 * extra_steps)
    if options.monotonic:
        seconds += series * (0.01 + 2e-5 * terms**2)
    return seconds, 0.0 if options.loss == "squared" else _MOST_ROBUST_PASSES * (one_pass + 1e-8 * points)


def too_much_work(max_seconds: float) -> Refusal:
    return Refusal(
        "too_much_work",
        f"The request needs more than {max_seconds:g} s of computing (max_seconds). "
        "Send fewer points or series, or ask for a lower order or fewer epochs.",
    )
