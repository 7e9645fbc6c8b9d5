"""vad-review in a process of its own."""

import http.client
import json
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit


class Reviewing:
    def __init__(self, *arguments):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "tests.support.commands", "vad-review", *map(str, arguments)],
            cwd=Path(__file__).parents[2],
            stdout=subprocess.PIPE,
            text=True,
        )
        self.url = self.process.stdout.readline().strip()
        self.port, self.root = urlsplit(self.url).port, urlsplit(self.url).path

    def request(self, path, method="GET", body=None, **headers):
        """The status and the body. A path that starts with a slash is sent as it is, without the token."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        data = None if body is None else json.dumps(body)
        connection.request(
            method, path if path[:1] == "/" else self.root + path, data, {"Content-Type": "application/json"} | headers
        )
        with connection.getresponse() as response:
            content = response.read()
        connection.close()
        return response.status, json.loads(content) if "json" in response.headers["Content-Type"] else content

    def stop(self, how="terminate"):
        getattr(self.process, how)()
        self.process.stdout.close()
        return self.process.wait()
