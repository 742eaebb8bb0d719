"""A sample API of made-up river gauges, on loopback. It prints its URL and serves until killed.

Like a real one, it caps the page size and fails now and then.
"""

import itertools
import json
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

RIVERS = ["Alder", "Birch", "Cedar", "Elm"]
STATIONS = [{"id": n, "river": RIVERS[n % 4], "name": f"Gauge {n}"} for n in range(1, 61)]
HOURS = [f"{datetime(2026, 3, 1) + timedelta(hours=n):%Y-%m-%dT%H:%M:%SZ}" for n in range(240)]
STATIONS_A_PAGE, READINGS_A_PAGE = 25, 100
request_numbers = itertools.count(1)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: object) -> None:
        pass

    def reply(self, body: object, status: int = 200, link: str = "") -> None:
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        if link:
            self.send_header("Link", f'<{link}>; rel="next"')
        self.end_headers()
        self.wfile.write(data)

    def list_readings(self, path: str, query: dict[str, str]) -> None:
        station, page = int(path.split("/")[2]), int(query.get("page", 1))
        readings = [
            {"at": at, "level_cm": 80 + station + hour * station % 47}
            for hour, at in enumerate(HOURS)
            if at >= query.get("since", "")
        ]
        end = page * READINGS_A_PAGE
        link = f"{path}?{urlencode(query | {'page': page + 1})}" if end < len(readings) else ""
        self.reply(readings[end - READINGS_A_PAGE : end], link=link)

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        if self.headers["Authorization"] != "Bearer demo-token":
            self.reply({"error": "bad token"}, 401)
        elif next(request_numbers) == 100:
            self.reply({"error": "busy"}, 503)
        elif url.path == "/stations":
            page = STATIONS[int(query.get("offset", 0)) :][:STATIONS_A_PAGE]
            self.reply({"stations": page, "total": len(STATIONS)})
        else:
            self.list_readings(url.path, query)


class Server(ThreadingHTTPServer):
    request_queue_size = 64


if __name__ == "__main__":
    server = Server(("127.0.0.1", 0), Handler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
