"""Git repositories that a test makes, and a server on 127.0.0.1 that hands them out."""

import base64
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def git(folder, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    isolated = {name: text for name, text in os.environ.items() if not name.startswith("GIT_")}
    isolated |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-C", folder, *identity, *words]
    return subprocess.check_output(command, env=isolated, text=True).strip()


def commit_files(folder, files):
    """Gives the new commit. The repository is made if need be."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git(folder, "init", "-q", "--initial-branch=main")
    git(folder, "add", "--", *files)
    git(folder, "commit", "-qm", "Add files")
    return git(folder, "rev-parse", "HEAD")


class GitServer(ThreadingHTTPServer):
    """Serves the repositories in `folder`. Requests wait while `answering` is cleared."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        self.host = f"127.0.0.1:{self.server_port}"
        self.login = None
        self.asked = threading.Event()
        self.answering = threading.Event()
        self.answering.set()

    def handle_error(self, request, client_address):
        """A client that was interrupted has gone away."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.asked.set()
        server.answering.wait()
        given = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
        if server.login and given.decode() != server.login:
            self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
            return
        path, _, query = self.path.partition("?")
        variables = {
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROJECT_ROOT": str(server.folder),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "PATH": os.environ["PATH"],
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
        }
        done = subprocess.run(
            ["git", "http-backend"], input=body, env=variables, capture_output=True
        )
        status = b"404 Not Found" if done.stdout.startswith(b"Status: 404") else b"200 OK"
        self.wfile.write(b"HTTP/1.0 " + status + b"\r\n" + done.stdout)

    def do_POST(self):
        self.do_GET()
