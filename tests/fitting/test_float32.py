import ctypes
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import polyfitd
from tests.support.calls import SHARED, codes, fit, fit_table, needs_shared, refusal, send

needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
HAS_FMA = Path("/proc/cpuinfo").exists() and " fma " in Path("/proc/cpuinfo").read_text()
BUILDS = [["-ffp-contract=off"], ["-ffp-contract=fast", *["-mfma"] * HAS_FMA]]
TRANSFORMS = [None, "log", "log10", "reciprocal", "sqrt"]


def compiled(formulas, folder, flags):
    """A function of arrays for each. Any step in double precision fails the build."""
    loop = "void f{}(float *v, int n) {{ for (int i = 0; i < n; i++) {{ float x = v[i]; v[i] = {}; }} }}\n"
    source = "#include <math.h>\n" + "".join(loop.format(k, formula) for k, formula in enumerate(formulas))
    path = folder / f"formulas{flags[0]}.so"
    strict = ["-O2", "-Wdouble-promotion", "-Werror", "-shared", "-fPIC"]
    subprocess.run(["cc", *strict, *flags, "-o", path, "-xc", "-", "-lm"], input=source, text=True, check=True)
    library = ctypes.CDLL(str(path))

    def run(k, x):
        values = x.astype(np.float32)
        library[f"f{k}"](ctypes.c_void_p(values.ctypes.data), len(values))
        return values

    return run


def worst_shares(cases, folder):
    """For each (fit, low, high): the worst error that the compiled formula makes, over the stated one."""
    runs = [compiled([case[0].float32.formula for case in cases], folder, flags) for flags in BUILDS]
    shares = []
    for k, (found, low, high) in enumerate(cases):
        x = np.append(np.random.default_rng(k).uniform(low, high, 200_000), [low, high])
        shares.append(max(np.abs(run(k, x) - found(x)).max() for run in runs) / found.float32.max_error)
    return np.array(shares)


@needs_compiler
def test_the_stated_error_is_true_and_not_far_above_the_worst_found(tmp_path):
    random, cases = np.random.default_rng(0), []
    for order in [*range(13), *range(13), 16, 20]:
        t = np.linspace(0, 1, 80)
        x = (t + random.choice([0, -0.4, 3, 2000])) * 10 ** random.uniform(-9, 9)
        y = (np.sin(random.uniform(1, 7) * t) + random.choice([0, 50])) * 10 ** random.uniform(-9, 9)
        cases.append((polyfitd.fit(x, y, order=order), x[0], x[-1]))
    shares = worst_shares(cases, tmp_path)
    assert 0.3 < shares.min() <= shares.max() <= 1


@needs_compiler
def test_transforms(tmp_path):
    x = np.geomspace(300, 30_000, 50)
    y = 1 / (1e-3 + 2.4e-4 * np.log(x))
    cases = [
        (polyfitd.fit(x, y, order=3, transform={"x": of_x, "y": of_y}), x[0], x[-1])
        for of_x in TRANSFORMS
        for of_y in TRANSFORMS
    ]
    shares = worst_shares(cases, tmp_path)
    assert 0.2 < shares.min() <= shares.max() <= 1


@needs_compiler
def test_with_times_x_counts_from_the_origin(tmp_path):
    reply = fit(["2024-01-01", "2024-01-02", "2024-01-04"], [1, 3, 7], 1, time_unit="hour", float32=True)
    run = compiled([reply["float32"]["formula"]], tmp_path, BUILDS[0])
    assert run(0, np.array([0, 48])) == pytest.approx([1, 5], abs=reply["float32"]["max_error"])


@needs_shared
@needs_compiler
def test_a_type_k_thermocouple(tmp_path):
    path = SHARED / "data" / "type-k.csv"
    reply = fit_table(path.read_bytes(), order=9, loss="minimax", float32=True)
    assert reply["statistics"]["max_error"] == pytest.approx(0.03675, abs=5e-6)
    assert fit_table(path.read_bytes(), order=9)["statistics"]["max_error"] == pytest.approx(0.07114, abs=5e-6)
    x, y = np.loadtxt(path, delimiter=",", skiprows=1).T
    found = polyfitd.fit(x, y, order=9, loss="minimax")
    assert vars(found.float32) == reply["float32"]
    assert found.float32.max_error < 2e-4
    assert 0.5 < worst_shares([(found, x[0], x[-1])], tmp_path).item() <= 1


@pytest.mark.parametrize(
    ("x", "y", "options"),
    [
        ([0, 1, 2], [1e40, 2e40, 3e40], {}),
        ([0, 1, 2], [1e-50, 2e-50, 3e-50], {}),
        ([1e40, 2e40, 3e40], [1, 2, 3], {}),
        ([1e-300, 2e-300, 3e-300], [1, 2, 3], {}),
        ([1.7e9, 1.7e9 + 1, 1.7e9 + 2], [1, 2, 3], {}),
        ([0, 1, 2], [1, 1e20, 1e40], {"transform": {"y": "log"}}),
        ([0, 1, 2], [0.1, 100, 100], {"transform": {"y": "reciprocal"}, "curve": {"samples": 0}}),
    ],
)
def test_what_single_precision_cannot_hold_is_null(x, y, options):
    reply = fit(x, y, 1, float32=True, **options)
    assert reply["float32"] is None
    assert "no_float32" in codes(reply)


def test_replies_with_no_place_for_it_refuse():
    points, options = {"x": [0, 1, 2], "y": [1, 2, 4]}, {"order": 1, "float32": True}
    for path, body in ("/v1/fit", {"points": points}), ("/v1/fit/batch", {"series": [{"id": "a", "points": points}]}):
        assert "`float32` has no effect" in refusal(send, path, body | options, {"format": "csv"}).detail
