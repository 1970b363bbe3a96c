"""Run the manual's commands. A JSON block after one is an excerpt of its output, rounded."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from polyfitd.settings import Settings
from tests.support.calls import ROOT

PAGES = ["README.md", "docs/recipes.md", "docs/tables.md", "docs/library.md", "docs/fleets.md"]


def is_excerpt(shown, actual):
    if isinstance(shown, dict):
        return all(is_excerpt(value, actual[name]) for name, value in shown.items())
    if isinstance(shown, list):
        return len(shown) == len(actual) and all(map(is_excerpt, shown, actual))
    return actual == (pytest.approx(shown, rel=1e-3) if isinstance(shown, float) else shown)


@pytest.mark.skipif(not all(map(shutil.which, ("bash", "curl", "gzip"))), reason="the commands need curl")
@pytest.mark.parametrize("page", PAGES)
def test_the_commands_give_what_the_page_shows(server, tmp_path, page):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    text = (ROOT / page).read_text(encoding="utf-8").replace("localhost:8000", f"127.0.0.1:{server.port}")
    preamble, output, checked = f'polyfitd() {{ {shlex.quote(sys.executable)} -m polyfitd "$@"; }}\n', "", 0
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "json":
            assert is_excerpt(json.loads(block), json.loads(output)), output[:2000]
            checked += 1
        elif language == "python" or "curl" in block or "polyfitd fit" in block:
            command = [sys.executable, "-c", block] if language == "python" else ["bash", "-ec", preamble + block]
            output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
            preamble += "".join(re.findall(r"^[A-Z]+='[^']*'\n", block))
    assert checked
    assert all(picture.read_bytes().startswith(b"\x89PNG") for picture in tmp_path.glob("*.png"))


def test_every_setting_is_in_the_manual():
    page = (ROOT / "docs" / "operation.md").read_text(encoding="utf-8")
    assert [name for name in Settings.model_fields if f"`{name}`" not in page] == []
