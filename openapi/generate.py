"""Rewrite openapi.json from the application. Run it with `make openapi`."""

import json
from pathlib import Path

from polyfitd.api.app import create_app
from polyfitd.settings import Settings

document = create_app(Settings.model_construct()).openapi()
text = json.dumps(document, indent=1, ensure_ascii=False) + "\n"
Path(__file__).with_name("openapi.json").write_text(text, encoding="utf-8")
