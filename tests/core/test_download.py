import hashlib

import pytest

from vad.core.download import HubFile, WebFile
from vad.core.errors import VadError

CONTENT = b"weights" * 1000
REMEDY = "pass --weights i3d=FILE"


@pytest.fixture(autouse=True)
def files(server):
    server.files |= dict.fromkeys(["/model.pth", "/a", "/cut"], CONTENT)


@pytest.mark.parametrize(
    "check",
    [
        {},
        {"sha256": hashlib.sha256(CONTENT).hexdigest()},
        {"git_blob": hashlib.sha1(b"blob 7000\0" + CONTENT).hexdigest()},
    ],
)
def test_a_file_is_downloaded_once(server, check):
    source = WebFile(f"{server.url}/model.pth", **check)
    assert source.fetch(REMEDY).read_bytes() == source.fetch(REMEDY).read_bytes() == CONTENT
    assert server.requests == ["/model.pth"]


@pytest.mark.parametrize(
    ("path", "check", "cause"),
    [
        ("/a", {"sha256": "0" * 64}, "hash"),
        ("/a", {"git_blob": "0" * 40}, "hash"),
        ("/cut", {}, "IncompleteRead"),
        ("/gone", {}, "404"),
    ],
)
def test_a_failure_gives_the_url_and_the_flag_and_keeps_nothing(server, tmp_path, path, check, cause):
    with pytest.raises(VadError, match=f"(?s){server.url}{path}: .*{cause}.*{REMEDY}"):
        WebFile(server.url + path, **check).fetch(REMEDY)
    assert not list((tmp_path / "cache/downloads").iterdir())


def test_no_network_gives_the_hub_url_and_the_flag(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(VadError, match=f"(?s)https://huggingface.co/some/model/resolve/main/file.*{REMEDY}"):
        HubFile("some/model", "file").fetch(REMEDY)
