import pytest

SINE = {"function": "sine", "n": 10}
BODIES = {"/v1/fit": {"generator": SINE, "order": 3}, "/v1/generate": SINE}


@pytest.mark.parametrize("path", BODIES)
@pytest.mark.parametrize(("query", "pixels"), [("", 990), ("&width=440", 440), ("&width=2200", 2200)])
def test_a_png_has_the_width_asked_for(client, path, query, pixels):
    png = client.post(f"{path}?format=png{query}", json=BODIES[path]).content
    assert int.from_bytes(png[16:20]) == pixels


@pytest.mark.parametrize("query", ["width=500", "format=svg&width=439", "format=png&width=2201", "format=png&width=a"])
def test_a_width_that_is_idle_or_out_of_range_is_refused(client, query):
    assert client.post(f"/v1/fit?{query}", json=BODIES["/v1/fit"]).json()["errors"][0]["pointer"] == "/width"
