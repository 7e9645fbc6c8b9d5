"""Owning an output folder: a command replaces only files that it wrote itself and that no one has edited since."""

import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .errors import VadError, refuse_any
from .files import OWN_PREFIX, locked, prepare_folder
from .identity import content_hash
from .records import StoredRecord

LEDGER_FILE = f"{OWN_PREFIX}files.json"
STAGE_FOLDER = f"{OWN_PREFIX}new"
WRITTEN_WITHIN_SECONDS = 60
MARK_WITHIN_BYTES = 8192
PAGE_MARK = rb'<!doctype html>\n.*<link rel="icon" href="data:,">'


def table_mark(*columns: str) -> bytes:
    """That header, over rows that end as we end them."""
    return ",".join(columns).encode() + rb"\r\n(?!.*[^\r]\n)"


class Ledger(StoredRecord):
    files: dict[str, dict[str, str]] = {}  # noqa: RUF012
    """For each command that wrote in the folder, the hash of each of its files."""

    @classmethod
    def of(cls, folder: Path) -> "Ledger":
        return cls.load(folder / LEDGER_FILE) if (folder / LEDGER_FILE).exists() else cls()


@dataclass(frozen=True)
class Output:
    """The files that one command writes in a folder."""

    command: str
    marks: Mapping[str, bytes]
    """Globs for the files. The first names the seal: a folder that has it holds a whole result.

    Folders of format 1 have no ledger, so with each glob goes a regular expression for how our file starts.
    """

    @contextmanager
    def reserve(self, folder: Path, inputs: Iterable[Path] = (), *, wait: bool = False) -> Iterator[None]:
        """Keep other commands out, and refuse at once if the result could not be written."""
        present = {(folder / name).resolve() for name in self._present(folder)}
        refuse_any(
            f"{self.command} would write over its own input. Choose another folder for the output:",
            [str(path) for path in inputs if present and path.resolve() in present],
        )
        if folder.exists() and not folder.is_dir():
            raise VadError(f"{folder} is a file. Give a folder for the output.")
        if not (folder / STAGE_FOLDER).exists():
            self._require_own(folder, self._present(folder))
        with locked(prepare_folder(folder), wait=wait):
            if (folder / STAGE_FOLDER / LEDGER_FILE).exists():  # A command was killed while it moved its files in.
                self._move_in(folder)
            self._require_own(folder, self._present(folder))
            yield

    @contextmanager
    def replace(self, folder: Path, *, wait: bool = False) -> Iterator[Path]:
        """An empty folder to write the new result in. The old one stays until the block ends without an error."""
        stage = folder / STAGE_FOLDER
        with self.reserve(folder, wait=wait):
            shutil.rmtree(stage, ignore_errors=True)
            try:
                yield prepare_folder(stage)
                new = {name: content_hash(stage / name) for name in _files(stage)}
                self._require_own(folder, new)
                Ledger(files={self.command: new}).save(stage / LEDGER_FILE)
            except BaseException:
                shutil.rmtree(stage, ignore_errors=True)
                raise
            self._move_in(folder)

    def _move_in(self, folder: Path) -> None:
        """It can be cut short and repeated. The old seal goes first and the new one comes last."""
        stage, ledger = folder / STAGE_FOLDER, Ledger.of(folder)
        ((command, new),) = Ledger.of(stage).files.items()
        if command != self.command:
            raise VadError(f"{command} was stopped while it wrote {folder}. Run it again, or choose another folder.")
        seal, waiting = next(iter(self.marks)), _files(stage)
        old = self._own(folder)
        if command not in ledger.files and old:  # Without their seal, nothing else would show them to be ours.
            known = {name: content_hash(folder / name) for name in old}
            Ledger(files=ledger.files | {command: known}).save(folder / LEDGER_FILE)
        self._require_own(folder, waiting)
        for name in sorted(old - (new.keys() - waiting), key=lambda name: name != seal):
            (folder / name).unlink()
            if name not in new and "/" in name and not any((folder / name).parent.iterdir()):
                shutil.rmtree((folder / name).parent, ignore_errors=True)
        for name in sorted(waiting, key=lambda name: name == seal):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(stage / name, folder / name)
        others = {other: files for other, files in ledger.files.items() if not files.keys() & new.keys()}
        Ledger(files=others | {command: new}).save(folder / LEDGER_FILE)
        shutil.rmtree(stage)

    def _present(self, folder: Path) -> set[str]:
        return {path.relative_to(folder).as_posix() for pattern in self.marks for path in folder.glob(pattern)}

    def _require_own(self, folder: Path, names: Iterable[str]) -> None:
        taken = {name for name in names if (folder / name).exists() or (folder / name).is_symlink()}
        writers = {name: command for command, files in Ledger.of(folder).files.items() for name in files}
        causes = {self.command: "edited since it was written", None: "not written by it, or edited since"}
        refuse_any(
            f"{self.command} will not replace these files. Move them, or choose another folder for the output:",
            [
                f"{folder / name}: {causes.get(writers.get(name)) or f'a result of {writers[name]}'}"
                for name in sorted(taken - self._own(folder))
            ],
        )

    def _own(self, folder: Path) -> set[str]:
        if (written := Ledger.of(folder).files.get(self.command)) is None:
            return self._recognised(folder)
        paths = {name: path for name in written if _is_inside(path := folder / name, folder)}
        return {name for name, path in paths.items() if content_hash(path) == written[name]}

    def _recognised(self, folder: Path) -> set[str]:
        """Files that start as ours do, and are no newer than a seal of ours."""
        marked = {}
        for pattern, mark in self.marks.items():
            for path in (path for path in folder.glob(pattern) if _is_inside(path, folder)):
                with path.open("rb") as file:
                    if re.match(mark, file.read(MARK_WITHIN_BYTES), re.DOTALL):
                        marked[path.relative_to(folder)] = path.stat().st_mtime
        seal = next(iter(self.marks))
        return {
            name.as_posix()
            for name, written in marked.items()
            if any(written < marked.get(parent / seal, -1e18) + WRITTEN_WITHIN_SECONDS for parent in name.parents)
        }


def _files(stage: Path) -> set[str]:
    paths = (path for path in stage.rglob("*") if path.is_file() and not path.name.startswith(OWN_PREFIX))
    return {path.relative_to(stage).as_posix() for path in paths}


def _is_inside(path: Path, folder: Path) -> bool:
    """A plain file, which neither a link nor a doctored ledger has put elsewhere."""
    return (
        path.is_file()
        and not path.is_symlink()
        and path.is_relative_to(folder)
        and ".." not in path.relative_to(folder).parts
    )
