"""Points from a generator's spec."""

from functools import partial

from polyfitd.deadline import Deadline
from polyfitd.numerics import generators
from polyfitd.numerics.arrays import evenly_spaced, require_finite
from polyfitd.numerics.generators import Truth
from polyfitd.numerics.polynomial.series import power_values
from polyfitd.schemas.generator import GeneratorSpec
from polyfitd.schemas.replies import GenerateReply


def make_points(spec: GeneratorSpec, deadline: Deadline) -> tuple[GenerateReply, Truth]:
    coefficients = spec.coefficients
    if spec.order is not None:
        coefficients = generators.random_coefficients(spec.order, spec.seed).tolist()
    if coefficients is None:
        truth = generators.sine(spec.amplitude, spec.frequency, spec.phase)
    else:
        truth = partial(power_values, coefficients, 0.0, deadline=deadline)

    if spec.spacing == "even":
        x = evenly_spaced(spec.x_min, spec.x_max, spec.n, spec.endpoint)
    else:
        x = generators.distinct_uniform(spec.x_min, spec.x_max, spec.n, spec.seed)
    deadline.check()
    y = exact = truth(x)
    if spec.noise:
        y = exact + spec.noise * generators.unit_noise(spec.n, spec.noise_distribution, spec.seed)
    require_finite(y, "A generated value", "Narrow the range of x, or use smaller coefficients, frequency or noise.")
    return GenerateReply(x=x, y=y, truth=exact, truth_coefficients=coefficients), truth
