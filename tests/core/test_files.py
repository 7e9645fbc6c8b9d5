import os

import pytest
import torch

from vad.core.checkpoints import read_checkpoint
from vad.core.device import Compute
from vad.core.errors import VadError
from vad.core.files import DRAFT_SUFFIX, Draft, atomic_write, fingerprint, locked, prepare_folder


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    (path := tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_only_the_drafts_of_dead_writers_are_swept(tmp_path):
    living = Draft(tmp_path)
    (tmp_path / f".dead{DRAFT_SUFFIX}").touch()
    assert list(prepare_folder(tmp_path).iterdir()) == [living.path]
    living.discard()


def test_a_second_writer_of_a_locked_folder_is_refused(tmp_path):
    with locked(tmp_path), pytest.raises(VadError, match="Another process"), locked(tmp_path, wait=False):
        pass


def test_a_copy_has_the_same_fingerprint_and_an_edit_does_not(tmp_path):
    data = os.urandom(1_000_000)
    for name, content in {"a": data, "copy": data, "edit": data[:-1] + bytes([data[-1] ^ 1])}.items():
        (tmp_path / name).write_bytes(content)
    assert fingerprint([tmp_path / "a"]) == fingerprint([tmp_path / "copy"]) != fingerprint([tmp_path / "edit"])


def test_pickled_code_is_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"weight": Trap()}, tmp_path / "trap.pth")
    with pytest.raises(VadError, match="pickled code"):
        read_checkpoint(tmp_path / "trap.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("has_bfloat16", "expected"), [(True, "bfloat16"), (False, "float32")])
def test_half_precision_is_chosen_only_where_the_hardware_has_it(monkeypatch, has_bfloat16, expected):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has_bfloat16)
    assert Compute.choose("cpu").precision == expected


def test_an_absent_device_is_refused_with_the_choices():
    with pytest.raises(VadError, match=r"Choose from: auto, .*cpu"):
        Compute.choose("cuda:99")
