import subprocess
import sys
from pathlib import Path


def test_schemathesis_finds_no_fault(client):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{client.base_url}/openapi.json",
        *("--checks", checks, "--phases", "examples,fuzzing", "--max-examples", "12"),
        *("--seed", "1", "--suppress-health-check", "all", "--request-timeout", "60"),
    ]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_route_is_typed_and_documented(client):
    manual = (Path(__file__).parents[3] / "docs" / "http.md").read_text()
    for path, verbs in client.get("/openapi.json").json()["paths"].items():
        for verb, route in verbs.items():
            assert "$ref" in route["responses"]["200"]["content"]["application/json"]["schema"]
            assert f"{verb.upper()} {path}`" in manual
