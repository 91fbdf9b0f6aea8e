"""The benchmark's folder as an object store on 127.0.0.1: HTTP with ranges, which costs the two sides little."""

import re
import threading
from contextlib import suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import FOLDER


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        path = FOLDER / self.path.rpartition("/")[2]
        asked, status = re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers.get("Range", "")), path.stat()
        start, stop = (int(asked[1] or 0), int(asked[2] or status.st_size) + 1) if asked else (0, status.st_size)
        if asked and not asked[1]:  # the last so many
            start, stop = status.st_size - stop + 1, status.st_size
        stop = min(stop, status.st_size)
        self.send_response(206 if asked else 200)
        headers = {"Content-Length": stop - start, "Accept-Ranges": "bytes", "ETag": f'"{status.st_mtime_ns}"'}
        headers |= {"Content-Range": f"bytes {start}-{stop - 1}/{status.st_size}"} if asked else {}
        for name, value in (headers | {"Last-Modified": self.date_time_string(status.st_mtime)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            with open(path, "rb") as file, suppress(ConnectionError):
                self.connection.sendfile(file, start, stop - start)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@cache
def address():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
