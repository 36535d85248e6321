"""A stand-in for Zenodo, the USPTO portal and the portal's file host, on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "invented-secret-key"


class Publisher:
    """`products` holds each product's files by name. `faults` lists what the next requests for a file will meet."""

    def __init__(self):
        self.products = {"PVGPATDIS": {}, "PTGRXML": {}}
        self.faults, self.requests = {}, []
        self.servers = [ThreadingHTTPServer(("127.0.0.1", 0), _Handler) for _ in range(2)]
        self.api, self.file_host = (f"http://127.0.0.1:{server.server_port}" for server in self.servers)
        self.settings = {"portal_url": self.api, "zenodo_url": self.api, "pause_seconds": 0}

    def __enter__(self):
        for server in self.servers:
            server.publisher = self
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        for server in self.servers:
            server.shutdown()
            server.server_close()

    def asked(self, part):
        return [request for request in self.requests if part in request["url"]]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *details):
        pass

    def answer(self, status, body=b"", sent=None, **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body[:sent])

    def do_GET(self):
        site, parts = self.server.publisher, self.path.partition("?")[0].split("/")
        url = f"http://127.0.0.1:{self.server.server_port}{self.path}"
        site.requests.append({"url": url, "key": self.headers["X-API-KEY"], "range": self.headers["Range"]})
        if parts[1] == "signed":
            self.file(site, *parts[2:])
        elif parts[2] == "records" and len(parts) > 4:
            self.file(site, "PVGPATDIS", parts[5])
        elif parts[2] == "records":
            files = site.products["PVGPATDIS"].items()
            listed = [{"key": name, "size": len(data), "checksum": f"md5:{_md5(data)}"} for name, data in files]
            self.answer(200, json.dumps({"files": listed}).encode())
        elif self.headers["X-API-KEY"] != KEY:
            self.answer(401, f"Unauthorized: {self.headers['X-API-KEY']}".encode())
        elif parts[5] == "files":
            link = f"{site.file_host}/signed/{parts[6]}/{parts[7]}?Signature=invented"
            body = f"Use redirect URL to download: {link}. IMPORTANT".encode()
            if site.faults.pop("link in body", None):
                self.answer(200, body)
            else:
                self.answer(302, body, Location=link)
        else:
            listed = [
                {
                    "fileName": name,
                    "fileSize": len(data),
                    "fileDownloadURI": f"{site.api}/api/v1/datasets/products/files/{parts[5]}/{name}",
                    "fileLastModifiedDateTime": _md5(data),
                }
                for name, data in site.products[parts[5]].items()
            ]
            self.answer(200, json.dumps({"bulkDataProductBag": [{"productFileBag": {"fileDataBag": listed}}]}).encode())

    def file(self, site, product, name):
        data = site.products[product][name]
        fault = site.faults[name].pop(0) if site.faults.get(name) else None
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if fault != "no range" else 0
        if isinstance(fault, int):
            self.answer(fault, Retry_After=0)
        elif fault == "quota":
            self.answer(429, Retry_After=31_536_000)
        elif fault == "page":
            self.answer(200, b"<!doctype html><title>Sign in</title>", Content_Type="text/html")
        elif fault == "truncated":
            self.answer(200, data[:-40])
        elif fault == "flipped":
            self.answer(200, data[:60] + bytes([data[60] ^ 1]) + data[61:])
        elif start >= len(data):
            self.answer(416)
        else:
            span = {"Content_Range": f"bytes {start}-{len(data) - 1}/{len(data)}"} if start else {}
            self.answer(206 if start else 200, data[start:], sent=20 if fault == "cut" else None, **span)


def _md5(data):
    return hashlib.md5(data).hexdigest()
