"""The tutorial's site, on loopback: the files of ./site, and a login for ann."""

import secrets
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

SESSION = secrets.token_hex(16)


class Shop(SimpleHTTPRequestHandler):
    def do_POST(self) -> None:
        form = parse_qs(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())
        if self.path != "/login" or form != {"name": ["ann"], "password": ["tulips-in-march"]}:
            return self.send_error(401)
        self.send_response(303)
        self.send_header("Set-Cookie", f"sid={SESSION}; HttpOnly")
        self.send_header("Location", "/backups/")
        self.end_headers()

    def do_GET(self) -> None:
        if self.path != "/" and SESSION not in self.headers.get("Cookie", ""):
            return self.send_error(401)
        super().do_GET()


port = int(sys.argv[1]) if len(sys.argv) > 1 else 8765
server = ThreadingHTTPServer(("127.0.0.1", port), partial(Shop, directory="site"))
print(f"Serving on 127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
