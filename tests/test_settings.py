import pytest
from pydantic import ValidationError

from polyfitd.settings import Settings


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
