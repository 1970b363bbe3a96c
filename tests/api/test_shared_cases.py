import base64
import json

import pytest

from tests.support.calls import SHARED, codes, needs_shared

FILES = [SHARED / "cases" / f"{name}.json" for name in ("reported", "defaults", "inputs", "calibration")]
CASES = [case for file in FILES if file.exists() for case in json.loads(file.read_text(encoding="utf-8"))]


def matches(found, expected, atol):
    if isinstance(expected, list):
        return len(found) == len(expected) and all(matches(a, b, atol) for a, b in zip(found, expected, strict=True))
    if isinstance(expected, int | float) and not isinstance(expected, bool):
        return abs(found - expected) <= (atol or 1e-9 * (abs(expected) or 1))
    return found == expected


def body_of(case):
    if "json" in case:
        return json.dumps(case["json"]), "application/json"
    if "body_base64" in case:
        return base64.b64decode(case["body_base64"]), case["content_type"]
    return case["csv"] if "csv" in case else (SHARED / case["file"]).read_bytes(), "text/csv"


@needs_shared
@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_case(client, case):
    body, content_type = body_of(case)
    response = client.post(
        case.get("path", "/v1/fit"), content=body, params=case.get("query"), headers={"content-type": content_type}
    )
    if case.get("may_refuse") and response.status_code == 422:
        assert response.json()["code"] in ("unreadable_table", "invalid_request")
        return
    assert response.status_code == case["status"], response.text
    assert all(code in codes(response.json()) for code in case.get("warns", ()))
    for pointer, expected in case["expect"].items():
        found = response.json()
        for part in pointer.split("/")[1:]:
            found = found[int(part) if isinstance(found, list) else part]
        assert matches(found, expected, case.get("atol")), (pointer, found)
