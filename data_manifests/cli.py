"""vad-manifest"""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from .. import data_manifests
from ..core.command import create_app, reporting

if TYPE_CHECKING:
    from .manifest import Video

app = create_app("List videos, their labels and their split in a manifest.")

Output = Annotated[Path, Option("--output", "-o", help="The manifest to write.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a manifest that says something else.")]


@app.command()
def folder(
    directory: Annotated[Path, Argument(help="Videos or folders of frames, in sub-folders by label.")],
    output: Output,
    normal: Annotated[list[str] | None, Option(help="The sub-folder of normal videos. [default: normal]")] = None,
    labels: Annotated[Path | None, Option(help="A sheet with a row an event: file,start,end.")] = None,
    test: Annotated[float, Option(help="The share of videos to test on.")] = 0.2,
    val: Annotated[float, Option(help="The share held out for validation and calibration.")] = 0.0,
    fps: Annotated[float | None, Option(min=0.001, max=1000, help="The rate of folders of frames.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Your own videos."""
    with reporting():
        videos = data_manifests.folder_manifest(
            directory, normal=normal or ["normal"], labels=labels, test=test, val=val, fps=fps
        )
        _save(videos, output, overwrite)


@app.command("ucf-crime", help="UCF-Crime's official split.")
@app.command("xd-violence", help="XD-Violence's official split.")
@app.command("shanghaitech", help="ShanghaiTech's split for weak supervision.")
def benchmark(
    context: typer.Context,
    root: Annotated[Path, Argument(help="The download, or only its annotation files.")],
    output: Output,
    frames: Annotated[Path | None, Option(help="Video lengths, as a table: video,frames.")] = None,
    overwrite: Overwrite = False,
) -> None:
    with reporting():
        _save(data_manifests.benchmark_manifest(str(context.info_name), root, frames), output, overwrite)


def _save(videos: list["Video"], output: Path, overwrite: bool) -> None:
    from ..core.progress import print_table

    data_manifests.write_manifest(videos, output, overwrite=overwrite)
    counts = Counter((video.split, video.label) for video in videos)
    rows = [[split, f"{counts[split, 0]:,}", f"{counts[split, 1]:,}"] for split in ("train", "val", "test")]
    print_table("", ["Split", "Normal", "Abnormal"], rows)
    if categories := sorted({video.category for video in videos if video.category}):
        print(f"Abnormal categories: {', '.join(categories)}")
    print(f"Wrote {output}: {len(videos):,} videos, {counts[None, None]:,} of them without a label.")
