import copy
import json
import re
import subprocess
import sys

import jsonschema_rs
import pytest

from polyfitd.api.examples import EXAMPLES, TABLE_EXAMPLES
from polyfitd.api.routes import ROUTES
from tests.support.calls import ROOT
from tests.support.server import Server

COMMITTED = ROOT / "openapi" / "openapi.json"
DOCUMENT = json.loads(COMMITTED.read_text(encoding="utf-8"))


def require_valid(value, content):
    jsonschema_rs.validate(content["application/json"]["schema"] | {"components": DOCUMENT["components"]}, value)


def test_the_committed_document_is_current(client):
    assert client.get("/openapi.json").json() == DOCUMENT, "run: make openapi"


def test_generated_clients_get_64_bits(client):
    nodes = []
    document = client.get("/openapi.json").json(object_hook=lambda node: nodes.append(node) or node)
    assert {node.get("format") for node in nodes if node.get("type") == "number"} == {"double"}
    assert '"int64"' in json.dumps(document["components"]["schemas"]["GeneratorSpec"]["properties"]["seed"])


def test_every_field_and_parameter_is_described():
    for name, schema in DOCUMENT["components"]["schemas"].items():
        assert [field for field, value in schema.get("properties", {}).items() if not value.get("description")] == [], (
            name
        )
    assert all(each["description"] for path in EXAMPLES for each in DOCUMENT["paths"][path]["post"]["parameters"])


@pytest.mark.parametrize(("path", "name"), [(path, name) for path in EXAMPLES for name in EXAMPLES[path]])
def test_every_example_works_and_fits_the_schemas(client, path, name):
    operation = DOCUMENT["paths"][path]["post"]
    body = operation["requestBody"]["content"]["application/json"]["examples"][name]["value"]
    require_valid(body, operation["requestBody"]["content"])
    response = client.post(path, json=body)
    assert response.status_code == 200, response.text
    require_valid(response.json(), operation["responses"]["200"]["content"])


@pytest.mark.parametrize("path", TABLE_EXAMPLES)
def test_the_table_examples_work(client, path):
    response = client.post(f"{path}?order=1", content=TABLE_EXAMPLES[path], headers={"content-type": "text/csv"})
    assert response.status_code == 200, response.text


def test_schemathesis_finds_no_fault(tmp_path):
    document = copy.deepcopy(DOCUMENT)
    for route in ROUTES:  # the other formats are given in words, which schemathesis cannot read
        success = document["paths"][route.path]["post"]["responses"]["200"]
        success["content"] |= {kind: {} for kind in re.findall(r"\(`(\w+/.+?)`\)", success["description"])}
    (path := tmp_path / "openapi.json").write_text(json.dumps(document))
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    with Server("--max-seconds=1", "--max-points=20000", "--max-samples=20000") as server:
        options = [
            "--url",
            server.url,
            "--checks",
            checks,
            "--seed=1",
            "--max-examples=30",
            "--phases=examples,fuzzing",
        ]
        command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run", path]
        run = subprocess.run(
            [*command, *options, "--suppress-health-check=all"], cwd=tmp_path, capture_output=True, text=True
        )
    assert run.returncode == 0, run.stdout + run.stderr
