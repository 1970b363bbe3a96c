"""The settings of a calibration's report, and the report."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from polyfitd.schemas.answers import Gappy, X
from polyfitd.schemas.base import Schema
from polyfitd.schemas.columns import Positions
from polyfitd.schemas.part import Part, about, part, written_as
from polyfitd.schemas.scalars import Count, Number


class CalibrationSpec(Schema):
    """The settings of `calibration.limits`."""

    alpha: Annotated[Number, Field(gt=0, lt=0.5)] = Field(0.05, description="The chance of a false positive.")
    k: Annotated[Number, Field(gt=0)] = Field(
        3.0, description="At the limit of quantification, an unknown's interval is its x ± x / k."
    )
    replicates: Annotated[Count, Field(ge=1)] = Field(1, description="How many readings an unknown is the mean of.")


DEFAULT_CALIBRATION = CalibrationSpec.model_construct()
CalibrationOption = Annotated[
    CalibrationSpec | None,
    BeforeValidator(
        lambda value: {} if value is True else None if value is False else value,
        json_schema_input_type=CalibrationSpec | bool | None,
    ),
]


@part
class LackOfFit(Part):
    """Whether the means of the replicates stray from the curve by more than their scatter explains."""

    f_statistic: float = about("The mean square of lack of fit over that of pure error.")
    dof: int = about("Distinct x, less the free coefficients.")
    pure_error_dof: int = about("Points, less distinct x.")
    p_value: float = about("Small if the curve has the wrong shape.")


@part
class Mandel(Part):
    """Mandel's test of this order against the next, with the same weights and constraints."""

    f_statistic: float = about("On 1 and `statistics.dof` - 1 degrees of freedom.")
    p_value: float = about("Small if the next order fits better.")


@part
class Limits(Part):
    """By DIN 32645, in units of x."""

    decision: float = about("A blank reads above this with a chance of `alpha`.")
    detection: float = about("Twice that.")
    quantification: float | None = about("The least x known to within x / k; null if none is.")


@part
class Calibration(Part):
    """The standards read back off the curve, and tests of its shape. Lists are in input order."""

    back_calculated: Annotated[Positions, written_as(list[X | None])] = about(
        "The x that gives each point's y, nearest its own; null if none does, or the point was dropped."
    )
    recovery_percent: Gappy = about("100 times that over the given x; null where x is 0 or a time.")
    rse_percent: float | None = about("The relative standard error; null unless every point used has a recovery.")
    lack_of_fit: LackOfFit | None = about("Null unless the fit is plain least squares, and replicates differ.")
    mandel: Mandel | None = about("Null unless the fit is plain least squares, and the next order leaves scatter.")
    limits: Limits | None = about("Null unless the fit is an unweighted, untransformed least-squares line.")
