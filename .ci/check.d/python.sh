#!/usr/bin/env bash
# Lints every Python file, then checks the client: its types, its tests, and its
# wheel in an environment that has nothing else.
set -euo pipefail
cd "$(git rev-parse --show-toplevel)"

tools="${CI_CACHE:-$PWD/.cache}/python-client"
[ -x "$tools/bin/pip" ] || python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check \
	ruff==0.17.8 mypy==2.5.0 pytest==9.2.0 build==1.6.1 flit_core==4.2.0 hatchling==1.33.0

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

git ls-files -z '*.py' '*.pyi' | xargs -0 "$tools/bin/ruff" check --no-cache
cd python
"$tools/bin/ruff" format --no-cache --check .
"$tools/bin/mypy" --cache-dir "$tools/mypy-cache"
"$tools/bin/pytest" -q -p no:cacheprovider
"$tools/bin/python" -m build --quiet --no-isolation --outdir "$scratch/dist" .

python3 -m venv --without-pip "$scratch/clean"
"$tools/bin/pip" --python "$scratch/clean/bin/python" install --quiet --no-index "$scratch"/dist/*.whl
cd "$scratch"
clean/bin/python -I - <<'PYTHON'
import json, pathlib, threading
from http.server import BaseHTTPRequestHandler, HTTPServer
import assay_monitor

received = []

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        received.extend(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response_only(202)
        self.end_headers()

server = HTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
with assay_monitor.Client(f"http://127.0.0.1:{server.server_port}", 1) as client:
    client.record(request_id="r1", input="q", output="a")
    client.flush(30)
assert [event["request_id"] for event in received] == ["r1"], client.stats()
assert pathlib.Path(assay_monitor.__file__).with_name("py.typed").exists()
print("the wheel installs and delivers an event")
PYTHON
