"""Generate clients from openapi.json with no special flag, and run a program with each. Run it with `make clients`."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.server import Server

HERE = Path(__file__).resolve().parent
DOCUMENT = HERE.parents[1] / "openapi" / "openapi.json"


def run(*command):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}")
    return done.stdout


def python(url):
    log = run("openapi-python-client", "generate", "--path", DOCUMENT)
    # It leaves out the bodies that are tables. Any other warning means a lost route or model.
    assert len(re.findall("^WARNING", log, re.M)) == log.count("Unsupported content type"), log
    shutil.move("polyfitd-client/polyfitd_client", ".")
    run("python", "use.py", url)


def typescript(url):
    run("npm", "install", "--ignore-scripts", "--no-audit")
    run("npm", "exec", "--no", "--", "openapi-typescript", DOCUMENT, "-o", "schema.d.ts")
    run("npm", "exec", "--no", "--", "tsc", "--strict", "--module", "nodenext", "use.ts")
    run("node", "use.js", url)


def go(url):
    run("openapi-generator-cli", "generate", "-g", "go", "-i", DOCUMENT, "-o", "client")
    os.mkdir("client/use")
    shutil.move("use.go", "client/use")
    run("go", "-C", "client", "run", "./use", url)


if __name__ == "__main__":
    with Server() as server, tempfile.TemporaryDirectory() as folder:
        os.chdir(shutil.copytree(HERE, folder, dirs_exist_ok=True))
        for language in sys.argv[1:]:
            {"python": python, "typescript": typescript, "go": go}[language](server.url)
            print(f"The {language} client works.")
