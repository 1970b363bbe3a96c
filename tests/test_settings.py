import pytest
from pydantic import ValidationError

from polyfitd.settings import Settings
from tests.support.calls import ROOT


def test_a_key_is_trimmed_and_an_empty_one_is_refused(monkeypatch):
    monkeypatch.setenv("POLYFITD_API_KEY", "s3cret\n")
    assert Settings().api_key.get_secret_value() == "s3cret"
    monkeypatch.setenv("POLYFITD_API_KEY", "")
    with pytest.raises(ValidationError, match="empty"):
        Settings()


@pytest.mark.parametrize("origins", ["http://[::1], http://a.test", '["http://[::1]", "http://a.test"]'])
def test_origins_are_a_list_either_way(monkeypatch, origins):
    monkeypatch.setenv("POLYFITD_CORS_ORIGINS", origins)
    assert Settings().cors_origins == ["http://[::1]", "http://a.test"]


@pytest.mark.parametrize(("given", "kept"), [("", ""), ("/", ""), ("fit", "/fit"), ("/tools/fit/", "/tools/fit")])
def test_a_prefix_has_one_form(given, kept):
    assert Settings(root_path=given).root_path == kept


@pytest.mark.parametrize("prefix", ["https://a.test/fit", '/a"b', "/a b", "/a?b"])
def test_a_prefix_is_only_a_path(prefix):
    with pytest.raises(ValidationError, match="only a path"):
        Settings(root_path=prefix)


def test_no_pod_starts_without_its_key():
    manifest = (ROOT / "deploy" / "kubernetes.yaml").read_text(encoding="utf-8")
    assert "secretKeyRef: {name: polyfitd, key: api-key}" in manifest
