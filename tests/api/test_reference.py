"""What /docs, /redoc and the manual say of codes, options and examples is true."""

import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPResponse
from typing import get_args

import pytest

from polyfitd.api import codes
from polyfitd.api.examples import EXAMPLES, TABLE_EXAMPLES
from polyfitd.numerics.kernels.statistics import Concern
from polyfitd.refusal import Code
from polyfitd.schemas.answers import WarningCode
from tests.api.test_limits import ENDLESS
from tests.support.calls import ROOT
from tests.support.server import Server


@pytest.fixture(scope="module")
def document(server):
    return server.client.get("/openapi.json").json()


def shown(document, code):
    return document["components"]["examples"][code]["value"]


def test_every_code_is_explained():
    assert set(codes.ERRORS) == set(get_args(Code))
    assert set(codes.WARNINGS) == set(get_args(WarningCode))
    assert {each.name.lower() for each in Concern} <= set(codes.WARNINGS)  # the only ones that mypy does not check


@pytest.mark.parametrize("table", [codes.error_table(), codes.warning_table()], ids=["errors", "warnings"])
def test_the_manual_and_the_document_have_the_table(document, table):
    assert f"\n\n{table}\n" in (ROOT / "docs" / "fitting.md").read_text(encoding="utf-8") + "\n", f"paste:\n{table}"
    assert any(table in tag.get("description", "") for tag in document["tags"])


@pytest.mark.parametrize("path", EXAMPLES)
def test_each_status_shows_its_own_codes(document, path):
    refusals = {status: each for status, each in document["paths"][path]["post"]["responses"].items() if status > "3"}
    assert len(refusals) >= 8
    for status, response in refusals.items():
        examples = response["content"]["application/problem+json"]["examples"]
        assert {shown(document, code)["status"] for code in examples} == {int(status)}
        assert all(codes.ERRORS[code] in response["description"] for code in examples)


@pytest.mark.parametrize("example", [each for each in codes.REFUSALS if each.body], ids=lambda each: each.refusal.code)
def test_a_request_gets_the_refusal_that_is_shown(client, document, example):
    reply = client.post(f"/v1/fit{example.query}", content=example.body, headers={"content-type": example.content_type})
    assert reply.json() == shown(document, example.refusal.code)


def test_a_strict_and_busy_server_gives_the_other_refusals(document):
    with Server("--api-key=key", "--max-seconds=1", "--stall-seconds=1") as server:
        replies = [server.client.post("/v1/fit", json={}).json()]
        server.client.headers["authorization"] = "Bearer key"
        with socket.create_connection(("127.0.0.1", server.port)) as stalled, ThreadPoolExecutor(6) as pool:
            stalled.sendall(b"POST /v1/fit HTTP/1.1\r\nAuthorization: Bearer key\r\nContent-Length: 9\r\n\r\n{")
            replies += pool.map(lambda _: server.client.post("/v1/fit", json=ENDLESS).json(), range(6))
            with HTTPResponse(stalled) as response:
                response.begin()
                replies.append(json.load(response))
    for example in codes.REFUSALS:
        if not example.body:
            problem = shown(document, example.refusal.code)
            assert problem | {"detail": re.sub(r"\b[13]0 s\b", "1 s", problem["detail"])} in replies


def test_the_common_options_come_first(document):
    names = [each["name"] for each in document["paths"]["/v1/fit"]["post"]["parameters"]]
    assert {"order", "x", "y", "weights", "bands", "evaluate.x", "invert.y"} <= set(names[:9])
    assert list(document["components"]["schemas"]["FitRequest"]["properties"])[:2] == ["points", "order"]


@pytest.mark.parametrize("path", TABLE_EXAMPLES)
def test_the_examples_with_tabs_work(client, document, path):
    kind = "text/tab-separated-values"
    table = document["paths"][path]["post"]["requestBody"]["content"][kind]["example"]
    reply = client.post(f"{path}?order=1", content=table, headers={"content-type": kind})
    assert reply.status_code == 200, reply.text
    assert ("weights" in reply.json()["columns"]) == (path == "/v1/fit")


def test_the_answer_comes_before_the_covariance_and_the_model(client):
    asked = {"evaluate": {"x": [1]}, "calibration": {}, "extrema": True}
    names = list(client.post("/v1/fit", json=EXAMPLES["/v1/fit"]["calibration"][1] | asked).json())
    answers = {"coefficients", "formula", "evaluation", "inversion", "calibration", "extrema"}
    assert answers <= set(names[: min(names.index("uncertainty"), names.index("model"))])


def test_the_pages_link_to_each_other_behind_a_prefix():
    with Server("--root-path=/tools/fit") as server:
        for page in "/docs", "/redoc":
            links = re.findall(r'<a href="([^"]*)"', server.client.get(page).text)
            assert links == ["/tools/fit/", "/tools/fit/docs", "/tools/fit/redoc"]
