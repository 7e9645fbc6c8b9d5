import hashlib
from dataclasses import replace

import pytest
import torch

from vad.core.download import HubFile, WebFile
from vad.core.errors import VadError
from vad.extract import BACKBONES
from vad.extract.backbones.weights import resolve_weights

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


PAGE = b"\n<!DOCTYPE html><title>Moved</title>"


@pytest.mark.parametrize("reply", [None, PAGE, b"not weights"])
def test_a_reply_that_does_not_load_as_weights_is_not_kept_and_the_mirror_is_tried(server, tmp_path, reply):
    torch.save({"weight": torch.ones(1)}, tmp_path / "real.pth")
    server.files |= {"/moved.pth": reply} if reply else {}
    source = WebFile(f"{server.url}/moved.pth", mirrors=(f"{server.url}/mirror.pth",))
    backbone = replace(BACKBONES["hotr"], weights=source)
    with pytest.raises(VadError, match=r"(?s)moved\.pth.*mirror\.pth.*--weights hotr=FILE"):
        resolve_weights(backbone)
    assert not list((tmp_path / "cache/downloads").iterdir())
    server.files["/mirror.pth"] = (tmp_path / "real.pth").read_bytes()
    assert resolve_weights(backbone).path.read_bytes() == server.files["/mirror.pth"]


def test_a_web_page_that_is_in_the_cache_already_is_replaced(server):
    source = WebFile(f"{server.url}/a")
    source.fetch(REMEDY).write_bytes(PAGE)
    assert source.fetch(REMEDY).read_bytes() == CONTENT
