import json
import re

import pytest

from tests.support.server import Server

BODY = {"points": {"x": [0, 1, 2, 3], "y": [1, 6, 17, 34]}, "order": 2}
TEXT = json.dumps(BODY)


@pytest.mark.parametrize("content_type", [None, "application/x-www-form-urlencoded", "Application/JSON; charset=utf-8"])
def test_a_fit_in_any_of_the_ways_that_json_is_sent(client, content_type):
    response = client.post("/v1/fit", content=TEXT, headers={"content-type": content_type} if content_type else {})
    assert (response.status_code, response.headers["content-type"]) == (200, "application/json")
    assert response.json()["coefficients"] == [1, 2, 3]
    assert response.content == client.post("/v1/fit", json=BODY).content


@pytest.mark.parametrize(
    ("request_line", "headers", "body", "status", "code", "words"),
    [
        ("POST /v1/fit?order=2", {}, "x,y1,22,3", 400, "malformed_body", "--data-binary"),
        ("POST /v1/fit", {}, b"PK\x03\x04", 400, "malformed_body", "workbook"),
        ("POST /v1/fit", {}, "1", 422, "invalid_request", "object"),
        ("POST /v1/fit?order=2", {}, TEXT, 422, "invalid_request", "in the body"),
        ("POST /v1/fit?fromat=png", {}, TEXT, 422, "invalid_request", "`format`"),
        ("POST /v1/fit", {"content-type": "text/csv"}, "1,2\n3,4\n", 422, "invalid_request", "?order=2"),
        (
            "POST /v1/fit",
            {"content-type": "multipart/form-data; boundary=a"},
            "--a",
            400,
            "malformed_body",
            "-F",
        ),
        ("POST /v1/fit", {"content-type": "application/vnd.ms-excel"}, "a", 415, "unsupported_media_type", "CSV"),
        ("POST /v1/fit", {"content-encoding": "br"}, TEXT, 415, "unsupported_media_type", "gzip"),
        ("POST /v1/evaluate", {"content-type": "text/csv"}, "1,2", 415, "unsupported_media_type", "application/json"),
        ("POST /v1/fit", {"accept": "application/xml"}, TEXT, 406, "not_acceptable", "image/png"),
        ("POST /v1/fit/batch?format=png", {}, TEXT, 406, "not_acceptable", "application/json"),
        ("GET /v1/fit", {}, None, 405, "method_not_allowed", "POST"),
        ("POST /fit", {}, TEXT, 404, "not_found", "/v1/fit"),
    ],
)
def test_refusals_are_problems(client, request_line, headers, body, status, code, words):
    response = client.request(*request_line.split(), headers=headers, content=body)
    problem = response.json()
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert (problem["status"], problem["code"]) == (status, code)
    assert {"type", "title"} <= problem.keys()
    assert words in problem["detail"]


@pytest.mark.parametrize(
    ("accept", "media_type"),
    [
        ("text/html,application/xml;q=0.9,*/*;q=0.8", "application/json"),
        ("image/*", "image/png"),
        ("text/csv, */*", "text/csv"),
        ("image/png;q=0.5, image/svg+xml", "image/svg+xml"),
        ("application/json;q=0, */*", "text/csv"),
    ],
)
def test_accept_chooses_the_reply(client, accept, media_type):
    response = client.post("/v1/fit", json=BODY | {"order": 3}, headers={"accept": accept})
    assert response.headers["content-type"] == media_type
    assert response.headers.get("polyfitd-warnings") == (None if "json" in media_type else "no_degrees_of_freedom")


@pytest.mark.parametrize("accepts", [("text/csv", "application/xml"), ("application/xml", "text/csv")])
def test_two_accept_lines_are_one_list(client, accepts):
    response = client.post("/v1/fit", json=BODY, headers=[("accept", each) for each in accepts])
    assert response.headers["content-type"] == "text/csv"


@pytest.mark.parametrize("accept", ["*/*", "text/csv", "application/xml"])
def test_caches_are_told_that_accept_matters(client, accept):
    assert client.post("/v1/fit", json=BODY, headers={"accept": accept}).headers["vary"] == "Accept"


@pytest.mark.parametrize("page", ["/", "/redoc"])
def test_the_documentation_needs_no_other_host(client, page):
    html = client.get(page, follow_redirects=True).text
    assets = re.findall(r'(?:src|href)="([^"]+)"', html)
    assert len(assets) >= 2
    assert all(asset.startswith("/") and client.get(asset).status_code == 200 for asset in assets)


@pytest.mark.parametrize(("root", "passed_on"), [("/tools/fit", ""), ("/tools/fit", "/tools/fit"), ("/v1", "")])
def test_a_proxy_may_strip_its_prefix_or_pass_it_on(root, passed_on):
    with Server("--root-path", f"{root}/", "--api-key", "s3cret") as server:
        client = server.client
        assert f'src="{root}/page/main.js"' in client.get(f"{passed_on}/").text
        for page in "/docs", "/redoc":
            links = re.findall(r"""(?:src=|href=|url=|url: )["']([^"']+)""", client.get(passed_on + page).text)
            assert f"{root}/openapi.json" in links
            for link in links:
                assert link.startswith(root)
                assert client.get(passed_on + link.removeprefix(root)).status_code == 200
        assert client.get(f"{passed_on}/openapi.json").json()["servers"] == [{"url": root}]
        for headers, status in ({}, 401), ({"authorization": "Bearer s3cret"}, 200):
            assert client.post(f"{passed_on}/v1/fit", json=BODY, headers=headers).status_code == status
        assert 'route="/v1/fit",status="200"} 1.0' in client.get("/metrics").text


def test_cors_is_off_by_default(client):
    assert (
        "access-control-allow-origin"
        not in client.post("/v1/fit", json=BODY, headers={"origin": "http://a.test"}).headers
    )


def test_key_cors_request_ids_and_logs():
    with Server(
        "--cors-origins", "http://a.test,http://b.test", "--log-format", "json", "--api-key", "s3cret"
    ) as server:
        client, key = server.client, {"authorization": "Bearer s3cret"}
        for wrong in {}, {"authorization": "Bearer s3cre"}, {"authorization": "Basic s3cret"}:
            refused = client.post("/v1/fit", json=BODY, headers=wrong | {"origin": "http://b.test"})
            assert (refused.json()["code"], refused.headers["www-authenticate"]) == ("unauthorized", "Bearer")
            assert refused.headers["access-control-allow-origin"] == "http://b.test"
        preflight = {
            "origin": "http://a.test",
            "access-control-request-method": "POST",
            "access-control-request-headers": "authorization",
        }
        assert client.options("/v1/fit", headers=preflight).status_code == 200
        assert client.options("/v1/fit", headers=preflight | {"origin": "http://c.test"}).status_code == 400
        assert client.get("/healthz").status_code == client.get("/openapi.json").status_code == 200

        assert (
            client.post("/v1/fit", json=BODY, headers=key | {"x-request-id": "job-7"}).headers["x-request-id"]
            == "job-7"
        )
        odd = client.post("/v1/fit?x=private", json=BODY, headers=key | {"x-request-id": 'a" status=200'})
        assert re.fullmatch("[0-9a-f]{32}", odd.headers["x-request-id"])
        client.get("/healthz")
        log = server.log
    lines = [json.loads(line) for line in log.splitlines() if "job-7" in line]
    assert [(line["route"], line["status"], line["points"]) for line in lines] == [("/v1/fit", 200, 4)]
    assert "s3cre" not in log
    assert "private" not in log


def test_metrics_add_up_over_workers():
    with Server("--workers", "2") as server:
        for index in range(20):
            server.client.post("/v1/fit", json=BODY, headers={"connection": "close"})
            server.client.get(f"/nothing/{index}", headers={"connection": "close"})
        metrics = server.client.get("/metrics").text
    assert 'polyfitd_requests_total{method="POST",route="/v1/fit",status="200"} 20.0' in metrics
    assert 'polyfitd_request_duration_seconds_count{route="/v1/fit"} 20.0' in metrics
    assert "polyfitd_points_total 80.0" in metrics
    assert 'polyfitd_refusals_total{code="not_found"}' in metrics
    assert "nothing" not in metrics
