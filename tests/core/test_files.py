import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from vad.core.device import Compute
from vad.core.errors import VadError
from vad.core.files import DRAFT_PREFIX, Draft, atomic_write, locked, prepare_folder
from vad.models.checkpoints import read_checkpoint


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    (path := tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_only_the_drafts_of_dead_writers_are_swept(tmp_path):
    living = Draft(tmp_path)
    (tmp_path / f"{DRAFT_PREFIX}dead").touch()
    assert {path.stem for path in prepare_folder(tmp_path).iterdir()} == {living.path.name} and living.path.exists()
    living.discard()


def test_a_second_writer_of_a_locked_folder_is_refused(tmp_path):
    def enter():
        with locked(tmp_path, wait=False):
            pass

    with locked(tmp_path), ThreadPoolExecutor() as other, pytest.raises(VadError, match="Another command"):
        other.submit(enter).result()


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
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_bfloat16})
    assert Compute.choose("cpu").precision == expected


def test_an_absent_device_is_refused_with_the_choices():
    with pytest.raises(VadError, match=r"Choose from: auto, .*cpu"):
        Compute.choose("cuda:99")
