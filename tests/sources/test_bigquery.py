import json
import os
import socket
import subprocess
import threading
from datetime import date
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import pytest
import tenacity
from sources.invented import stored

from helpers import build_directly
from patent_atlas import Atlas
from patent_atlas.errors import AtlasError
from patent_atlas.sources.bigquery import PUBLICATIONS, RESEARCH
from patent_atlas.sources.registry import open_source

bigquery = pytest.importorskip("google.cloud.bigquery")
EMULATOR = Path(__file__).parents[2] / ".venv" / "bqemulator"


@pytest.fixture(autouse=True)
def no_default_credentials(monkeypatch):
    from google.auth.exceptions import DefaultCredentialsError

    def refuse(*arguments, **options):
        raise DefaultCredentialsError("none in tests")

    monkeypatch.setattr("google.auth.default", refuse)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def publication(number, day, codes=("A47G19/14",)):
    kind = number.split("-")[2]
    return {
        **{"publication_number": number, "country_code": number[:2], "kind_code": kind, "publication_date": day},
        "grant_date": 0 if kind == "A1" else day,
        "title_localized": [{"text": "Théière", "language": "fr"}, {"text": f"Teapot {number}", "language": "en"}],
        "abstract_localized": [] if kind == "S" else [{"text": "An invented teapot.", "language": "en"}],
        "citation": [{"publication_number": "US-5000001-A"}, {"publication_number": ""}],
        "inventor_harmonized": [{"name": "INVENTED ADA"}, {"name": "NULL BO"}],
        "assignee_harmonized": [{"name": "INVENTED FIRM"}],
        "cpc": [{"code": code} for code in codes],
    }


def load(client, name, rows):
    def field(key, value):
        mode, value = ("REPEATED", value[0]) if isinstance(value, list) else ("NULLABLE", value)
        inner = [field(*item) for item in value.items()] if isinstance(value, dict) else ()
        kind = {str: "STRING", int: "INT64", float: "FLOAT64", dict: "RECORD"}[type(value)]
        return bigquery.SchemaField(key, kind, mode, fields=inner)

    client.create_dataset(name.rpartition(".")[0])
    assert not client.insert_rows_json(
        client.create_table(bigquery.Table(name, [field(*i) for i in rows[0].items()])), rows
    )


@pytest.fixture(scope="module")
def emulator():
    from google.auth.credentials import AnonymousCredentials

    if not (EMULATOR / "installed").exists():
        pytest.skip("run .ci/bqemulator to install the emulator")
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    options = f"--rest-host 127.0.0.1 --rest-port {port} --grpc-host 127.0.0.1 --grpc-port {free_port()} --ephemeral"
    environment = {"PATH": os.environ["PATH"], "HOME": str(EMULATOR), "BQEMU_ENABLE_FORMAT_EXTENSIONS": "false"}
    with subprocess.Popen([EMULATOR / "bin/bqemulator", "start", *options.split()], env=environment) as server:
        try:
            tenacity.Retrying(stop=tenacity.stop_after_delay(90), wait=tenacity.wait_fixed(0.2))(httpx.get, url)
            client = bigquery.Client("tests", AnonymousCredentials(), client_options={"api_endpoint": url})
            rows = [
                publication("US-9000001-B2", 20230307, ["A47G19/14", "A47G19/14", "G06N3/08"]),
                publication("US-D900001-S", 20240102, []),
                publication("US-2024081352-A1", 20240104),
                publication("US-5000001-A", 19910319),
                publication("US-5000001-B1", 19991102),
                publication("EP-2525365-B1", 20240103),
            ]
            load(client, PUBLICATIONS, rows)
            research = {"publication_number": "US-9000001-B2", "top_terms": ["tea"], "embedding_v1": [0.5, -0.25]}
            load(client, RESEARCH, [research])
            yield url
        finally:
            server.terminate()


def project(folder, url, first_year=2023, **settings):
    source = {"bigquery_url": url, "billing_project": "tests", "pause_seconds": 0.1, **settings}
    return Atlas.init(folder, "bigquery", settings={"source": source, "corpus": {"first_year": first_year}})


def test_one_query_serves_every_year_and_every_later_build(emulator, tmp_path, monkeypatch):
    configs, query = [], bigquery.Client.query
    monkeypatch.setattr(
        bigquery.Client, "query", lambda *given, **more: configs.append(given[2]) or query(*given, **more)
    )
    atlas = project(tmp_path, emulator)
    assert open_source(atlas).news()
    build_directly(atlas)
    build_directly(atlas)
    assert [(bool(config.dry_run), config.maximum_bytes_billed) for config in configs] == [(True, None), (False, 5e11)]
    assert open_source(atlas).news() is None
    assert stored(atlas).rows() == [
        (
            "9000001",
            date(2023, 3, 7),
            "utility",
            "B2",
            "Teapot US-9000001-B2",
            "An invented teapot.",
            ["tea"],
            [0.5, -0.25],
        ),
        ("D900001", date(2024, 1, 2), "design", "S", "Teapot US-D900001-S", None, None, None),
    ]
    assert stored(atlas, "citations")["cited_id"].to_list() == ["5000001"] * 2
    assert stored(atlas, "inventors")["inventor_id"].to_list() == ["invented ada", "null bo"] * 2
    assert stored(atlas, "classifications")["cpc"].to_list() == ["A47G19/14", "G06N3/08"]


def test_settings_choose_the_rows(emulator, tmp_path):
    atlas = project(tmp_path, emulator, 1991, cpc=["a47g", "H01M"], applications=True, research=False)
    build_directly(atlas, years=[1991, 1999, 2023, 2024])
    assert stored(atlas)["patent_id"].to_list() == ["5000001", "9000001", "US20240081352A1"]
    assert not atlas.store.current("rejected").rows


def test_an_empty_result_is_refused(emulator, tmp_path):
    with pytest.raises(AtlasError, match="matched no publication"):
        build_directly(project(tmp_path, emulator, cpc=["H01M"]))


class Metered(BaseHTTPRequestHandler):
    """What the emulator lacks: an estimate of 400 GB, and a job that is stopped by its cap."""

    def log_message(self, *details):
        pass

    def do_GET(self):
        table = {"projectId": "p", "datasetId": "d", "tableId": "t"}
        self.answer({"tableReference": table, "lastModifiedTime": "1700000000000"})

    def do_POST(self):
        job = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.jobs.append(job["configuration"])
        fault = {"reason": "bytesBilledLimitExceeded", "message": "Query exceeded limit for bytes billed."}
        status = {
            "state": "DONE",
            **({} if job["configuration"].get("dryRun") else {"errorResult": fault, "errors": [fault]}),
        }
        self.answer({**job, "status": status, "statistics": {"query": {"totalBytesProcessed": str(400 * 10**9)}}})

    def answer(self, value):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())


@pytest.mark.parametrize(
    ("cap", "jobs", "cause"), [(100, 1, r"400.0 GB, about \$2.27.*max_gb is 100"), (500, 2, "too large")]
)
def test_the_cap_stops_a_query_and_it_is_not_retried(tmp_path, cap, jobs, cause):
    with HTTPServer(("127.0.0.1", 0), Metered) as server:
        server.jobs = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            with pytest.raises(AtlasError, match=cause):
                build_directly(project(tmp_path, f"http://127.0.0.1:{server.server_port}", max_gb=cap))
        finally:
            server.shutdown()
    assert len(server.jobs) == jobs


@pytest.mark.parametrize(
    ("settings", "cause"), [({"billing_project": None}, "billing_project"), ({}, "cannot be reached")]
)
def test_a_query_that_cannot_start_says_why(tmp_path, settings, cause):
    with pytest.raises(AtlasError, match=cause):
        build_directly(project(tmp_path, f"http://127.0.0.1:{free_port()}", **settings))
