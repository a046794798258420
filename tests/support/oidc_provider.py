"""A minimal OpenID Connect provider on loopback that returns the claims that a test sets."""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt

CLIENT_ID, CLIENT_SECRET = "equipoise", "a client secret of thirty-two bytes"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, provider = urlsplit(self.path), self.server
        if url.path == "/authorize":
            provider.authorization_params = dict(parse_qsl(url.query))
            answer = urlencode({"code": "one-time", "state": provider.authorization_params["state"]})
            self._send(302, {}, Location=f"{provider.authorization_params['redirect_uri']}?{answer}")
        elif url.path == "/userinfo":
            self._send(200, provider.userinfo or provider.claims)
        else:
            paths = {"authorization_endpoint": "authorize", "token_endpoint": "token"}
            paths |= {"userinfo_endpoint": "userinfo", "jwks_uri": "keys"}
            self._send(200, {"issuer": provider.url, **{k: f"{provider.url}/{v}" for k, v in paths.items()}})

    def do_POST(self):
        provider = self.server
        sent = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        challenge = base64.urlsafe_b64encode(hashlib.sha256(sent["code_verifier"].encode()).digest())
        if (sent["client_secret"], challenge.decode().rstrip("=")) != (
            CLIENT_SECRET,
            provider.authorization_params["code_challenge"],
        ):
            return self._send(400, {"error": "invalid_grant"})
        token = {"iss": provider.url, "aud": CLIENT_ID, "exp": time.time() + 60, **provider.claims}
        id_token = jwt.encode(token, jwt.Key.load(CLIENT_SECRET, "HS256"), "HS256")
        return self._send(200, {"access_token": secrets.token_hex(), "id_token": id_token})

    def _send(self, status, document, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *args):
        pass


@contextmanager
def run_provider(settings):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as provider:
        provider.userinfo = None
        provider.url = settings.OIDC_ISSUER = f"http://127.0.0.1:{provider.server_port}"
        app = {**settings.OIDC_APP, "client_id": CLIENT_ID, "secret": CLIENT_SECRET}
        app["settings"] = {**app["settings"], "server_url": provider.url}
        settings.SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [app]}}
        threading.Thread(target=provider.serve_forever, args=[0.01]).start()
        try:
            yield provider
        finally:
            provider.shutdown()
