"""vad-manifest"""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from .. import data_manifests
from ..core.command import create_app, example, reporting
from ..core.errors import VadError

if TYPE_CHECKING:
    from .manifest import Video

app = create_app(
    "List videos, their labels and their split in a manifest.", example("vad-manifest folder footage -o manifest.csv")
)

Output = Annotated[Path, Option("--output", "-o", help="The manifest to write.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a manifest that says something else.")]
Names = list[str] | None


@app.command(epilog=example("vad-manifest folder footage --labels events.csv --test-group yard -o manifest.csv"))
def folder(
    directory: Annotated[Path, Argument(help="Videos or folders of frames, in sub-folders by label.")],
    output: Output,
    normal: Annotated[Names, Option(metavar="NAME", help="A sub-folder of normal videos, besides 'normal'.")] = None,
    abnormal: Annotated[Names, Option(metavar="NAME", help="A sub-folder of anomalies, whatever its name.")] = None,
    unlabelled: Annotated[Names, Option(metavar="NAME", help="A sub-folder whose videos have no label.")] = None,
    labels: Annotated[Path | None, Option(help="A sheet with a row an event: file,start,end.")] = None,
    only_listed: Annotated[
        bool, Option("--only-listed", help="Videos that are not in the sheet get no label, rather than normal.")
    ] = False,
    test: Annotated[float, Option(help="The share of videos to test on.")] = 0.2,
    val: Annotated[float, Option(help="The share held out for validation and calibration.")] = 0.0,
    test_group: Annotated[Names, Option(metavar="NAME", help="Test on this camera, in place of a share.")] = None,
    fps: Annotated[float | None, Option(help="The rate of folders of frames, and of files without times.")] = None,
    update: Annotated[bool, Option("--update", help="Add new videos to the manifest, and keep every old row.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Your own videos."""
    with reporting():
        if update and overwrite:
            raise VadError("Give --update or --overwrite, not both.")
        _refuse_own_input(output, labels)
        earlier = data_manifests.read_manifest(output) if update and output.exists() else []
        videos = data_manifests.folder_manifest(
            directory,
            normal=normal or (),
            abnormal=abnormal or (),
            unlabelled=unlabelled or (),
            labels=labels,
            only_listed=only_listed,
            test=test,
            val=val,
            test_groups=test_group or (),
            fps=fps,
            earlier=earlier,
        )
        if earlier:
            data_manifests.extend_manifest(videos, output)
        else:
            data_manifests.write_manifest(videos, output, overwrite=overwrite)
        _describe(videos, output, len(earlier))


BENCHMARK_EXAMPLE = example("vad-manifest ucf-crime UCF-Crime -o ucf.csv")


@app.command("ucf-crime", help="UCF-Crime's official split.", epilog=BENCHMARK_EXAMPLE)
@app.command("xd-violence", help="XD-Violence's official split.", epilog=BENCHMARK_EXAMPLE)
@app.command("shanghaitech", help="ShanghaiTech's split for weak supervision.", epilog=BENCHMARK_EXAMPLE)
def benchmark(
    context: typer.Context,
    root: Annotated[Path, Argument(help="The download, or only its annotation files.")],
    output: Output,
    frames: Annotated[Path | None, Option(help="Video lengths, as a table: video,frames.")] = None,
    overwrite: Overwrite = False,
) -> None:
    with reporting():
        _refuse_own_input(output, frames)
        videos = data_manifests.benchmark_manifest(str(context.info_name), root, frames)
        data_manifests.write_manifest(videos, output, overwrite=overwrite)
        _describe(videos, output)


def _refuse_own_input(output: Path, table: Path | None) -> None:
    if table and table.resolve() == output.resolve():
        raise VadError(f"vad-manifest would write over its own input, {table}. Choose another --output.")


def _describe(videos: list["Video"], output: Path, earlier: int = 0) -> None:
    from ..core.progress import counted, print_table

    counts = Counter((video.split, video.label) for video in videos)
    rows = [[split, f"{counts[split, 0]:,}", f"{counts[split, 1]:,}"] for split in ("train", "val", "test")]
    print_table("", ["Split", "Normal", "Abnormal"], rows)
    if categories := sorted({video.category for video in videos if video.category}):
        print(f"Abnormal categories: {', '.join(categories)}")
    new = f", {len(videos) - earlier:,} of them new" if earlier else ""
    unlabelled = sum(video.label is None for video in videos)
    print(f"Wrote {output}: {counted(len(videos), 'video')}{new}, {unlabelled:,} without a label.")
