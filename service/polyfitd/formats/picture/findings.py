"""What a picture says in words of the fit itself: how it was made, and a calibration's figures."""

from polyfitd.schemas.calibration import Calibration
from polyfitd.schemas.fit import FitOptions
from polyfitd.schemas.replies import Solver


def method_notes(options: FitOptions) -> list[str]:
    notes = [f"weights {options.weighting.replace('^2', '²')}"] if options.weighting else []
    if options.quantile is not None:
        return [*notes, f"{100 * options.quantile:g}% quantile"]
    return notes + [f"{options.loss} loss"] * (options.loss != "squared")


def descent_note(solver: Solver) -> str:
    epochs = f"{solver.iterations:,} epoch{'s' * (solver.iterations != 1)}"
    return f"converged in {epochs}" if solver.converged else f"not converged after {epochs}"


def calibration_lines(report: Calibration) -> list[str]:
    lines = []
    if report.rse_percent is not None:
        lines.append(f"relative standard error:  {report.rse_percent:.3g}%")
    if lack := report.lack_of_fit:
        lines.append(
            f"lack of fit:  F({lack.dof}, {lack.pure_error_dof}) = {lack.f_statistic:.4g},  p = {lack.p_value:.3g}"
        )
    if mandel := report.mandel:
        lines.append(f"Mandel's test of the next order:  F = {mandel.f_statistic:.4g},  p = {mandel.p_value:.3g}")
    if report.limits:
        limits = (f"{name} {'none' if x is None else f'{x:.4g}'}" for name, x in vars(report.limits).items())
        lines.append("limits:  " + ",  ".join(limits))
    return lines
