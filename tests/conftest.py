import importlib.util
import os
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import settings

from tests.support.commands import run
from tests.support.videos import write_scene
from vad.core.errors import VadError
from vad.extract import BACKBONES

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def lacks(reason):
    """What a contributor may lack, CI must have."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["VAD_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        lacks("the reference data is not beside the checkout, in ../shared")
    return folder


@pytest.fixture(scope="session")
def fill(shared):
    """Builds the stand-in checkpoints and inputs behind the original networks' outputs."""
    sys.dont_write_bytecode = True
    spec = importlib.util.spec_from_file_location("fill", shared / "parity" / "fill.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="session")
def relative_error():
    return lambda ours, theirs: np.linalg.norm(np.asarray(ours) - np.asarray(theirs)) / np.linalg.norm(theirs)


@pytest.fixture(scope="session")
def official_weights():
    def fetch(source):
        try:
            return (BACKBONES[source].weights if isinstance(source, str) else source).fetch("")
        except VadError as error:
            lacks(str(error))

    return fetch


@pytest.fixture(scope="session")
def program():
    return lambda name: shutil.which(name) or lacks(f"{name} is not installed")


@pytest.fixture(scope="session")
def installed():
    return lambda name: importlib.util.find_spec(name) or lacks(f"{name} is not installed")


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves its `files` on loopback, to an empty cache. `/cut` breaks off."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            web.requests.append(self.path)
            content = web.files.get(self.path, b"")
            self.send_response(200 if self.path in web.files else 404)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[:100] if self.path == "/cut" else content)

    monkeypatch.setenv("VAD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as web:
        web.files, web.requests, web.url = {}, [], f"http://127.0.0.1:{web.server_port}"
        threading.Thread(target=web.serve_forever, args=[0.01], daemon=True).start()
        yield web
        web.shutdown()


@pytest.fixture
def cuda():
    if not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")
    return "cuda"


@pytest.fixture(scope="session")
def cameras(tmp_path_factory):
    """A user's folder taken through every stage: footage/, m.csv, store/ and run/. Do not change it."""
    folder, events = tmp_path_factory.mktemp("cameras"), ["file,start,end"]
    for number in range(24):
        event = (1 + number % 3, 3.5 + number % 3) if number % 2 else None
        write_scene(folder / "footage" / ("alarm" if event else "Normal") / f"{number:02}.mp4", number, event)
        events += [f"{number:02}.mp4,{event[0]},{event[1]}"] if event else []
    (folder / "events.csv").write_text("\n".join(events))
    run(
        "vad-manifest",
        "folder",
        folder / "footage",
        "--labels",
        folder / "events.csv",
        "--val",
        0.2,
        "-o",
        folder / "m.csv",
    )
    run("vad-extract", folder / "m.csv", "--store", folder / "store", "--backbone", "trivial")
    run("vad-train", folder / "m.csv", "--store", folder / "store", "--features", "trivial", "--out", folder / "run")
    return folder


@pytest.fixture(scope="module")
def chromium(program, installed):
    installed("playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def browse(chromium):
    """Opens an address. The test fails on a script's error, a dialog, or a request that leaves that place."""

    def open_page(address, width=1280, **options):
        address = address.as_uri() if isinstance(address, Path) else address
        pages.append(page := chromium.new_page(viewport={"width": width, "height": 800}, **options))
        own = ("data:", "blob:", "file:" if address.startswith("file:") else address)
        page.set_default_timeout(60_000)
        page.on(
            "console",
            lambda said: said.type == "error" and "load resource" not in said.text and faults.append(said.text),
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(address)
        return page

    pages, faults = [], []
    yield open_page
    for page in pages:
        page.close()
    assert faults == []
