"""Kernels of the tests' own, in a copy of the package that holds no others. Each run is a new process."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import polyfitd

CALLEE = """
from polyfitd.numerics.kernels.compiler import routine

@routine
def entry(values, k):
    return values[k] + 1.0
"""
CALLER = """
from polyfitd.numerics.kernels.callee import entry
from polyfitd.numerics.kernels.compiler import Vector, kernel

@kernel
def total(values: Vector, own: int, callees: int) -> float:
    return values[own] + entry(values, callees)
"""
PROGRAM = """
import sys, numpy
from numba.core import event
from polyfitd.numerics.kernels import cache, caller, compiler

if "read-only" in sys.argv:  # permissions do not bind root, so a file stands where the folder would be
    (cache._HERE / "__pycache__").touch()
if "filled" in sys.argv:
    cache.os.access = lambda folder, mode: cache._HERE not in folder.parents
with event.install_recorder("numba:compile") as compilations:
    compiler.load_kernels()
print("compiled" if compilations.buffer else "loaded")
for indices in (0, 1), (2, 0), (0, 2):
    try:
        print(caller.total(numpy.array([1.0, 2.0, 4.0])[:2], *indices))
    except IndexError:
        print("outside")
"""


class Install:
    def __init__(self, root):
        self.root, self.home, self.kernels = root, root / "home", root / "polyfitd" / "numerics" / "kernels"
        shutil.copytree(Path(polyfitd.__file__).parent, root / "polyfitd", ignore=shutil.ignore_patterns("__pycache__"))
        for path in self.kernels.iterdir():
            if path.stem not in ("__init__", "cache", "compiler"):
                path.unlink()
        (root / "polyfitd" / "__init__.py").write_text("")
        (self.kernels / "callee.py").write_text(CALLEE)
        (self.kernels / "caller.py").write_text(CALLER)

    def start(self, *arguments, **variables):
        environment = os.environ | {"HOME": str(self.home), "XDG_CACHE_HOME": "", "NUMBA_CACHE_DIR": ""} | variables
        command = [sys.executable, "-B", "-c", PROGRAM, *arguments]
        return subprocess.Popen(command, cwd=self.root, env=environment, stdout=subprocess.PIPE, text=True)

    def run(self, *arguments, **variables):
        return self.start(*arguments, **variables).communicate()[0].split()


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


def test_the_tests_check_bounds_in_kernels_and_routines_even_after_a_run_that_did_not(install):
    assert install.run(NUMBA_BOUNDSCHECK="0") == ["compiled", "4.0", "6.0", "6.0"]
    assert install.run() == ["compiled", "4.0", "outside", "outside"]


def test_of_two_processes_one_compiles_and_a_change_to_a_callee_is_noticed(install):
    together = [install.start(), install.start()]
    assert sorted(each.communicate()[0].split()[:2] for each in together) == [["compiled", "4.0"], ["loaded", "4.0"]]
    (install.kernels / "callee.py").write_text(CALLEE.replace("1.0", "2.0"))
    assert install.run()[:2] == ["compiled", "5.0"]


def test_a_read_only_install_uses_the_home_or_does_without(install):
    assert [install.run("read-only")[0] for _ in range(2)] == ["compiled", "loaded"]
    assert install.run("read-only", HOME=os.devnull)[:2] == ["compiled", "4.0"]


def test_code_for_the_family_of_processors_is_used_only_by_its_members(install):
    if (sys.platform, platform.machine()) != ("linux", "x86_64") or "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this is no x86-64-v3 processor under Linux")
    assert install.run(NUMBA_CPU_NAME="x86-64-v3", NUMBA_CPU_FEATURES="")[0] == "compiled"
    assert install.run("filled")[:2] == ["loaded", "4.0"]
    assert install.run("filled", NUMBA_CPU_NAME="nehalem", NUMBA_CPU_FEATURES="+sse4.2")[:2] == ["compiled", "4.0"]
    assert len(list(install.home.rglob("*.kernel"))) == 1
