import json

import pytest

from tests.support.calls import SHARED, needs_shared

CASES_FILE = SHARED / "cases" / "reported.json"
CASES = json.loads(CASES_FILE.read_text()) if CASES_FILE.exists() else []


def matches(found, expected, atol):
    if isinstance(expected, list):
        return len(found) == len(expected) and all(matches(a, b, atol) for a, b in zip(found, expected, strict=True))
    if isinstance(expected, int | float) and not isinstance(expected, bool):
        return abs(found - expected) <= (atol or 1e-9 * (abs(expected) or 1))
    return found == expected


@needs_shared
@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_reported_case(client, case):
    path = case.get("path", "/v1/fit")
    if "json" in case:
        response = client.post(path, json=case["json"])
    else:
        table = case["csv"] if "csv" in case else (SHARED / case["file"]).read_bytes()
        response = client.post(path, content=table, params=case["query"], headers={"content-type": "text/csv"})
    assert response.status_code == case["status"], response.text
    for pointer, expected in case["expect"].items():
        found = response.json()
        for part in pointer.split("/")[1:]:
            found = found[int(part) if isinstance(found, list) else part]
        assert matches(found, expected, case.get("atol")), (pointer, found)
