"""vad-import"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ..core.command import ManifestArgument, ReplaceOption, StoreOption, create_app, example, reporting

app = create_app()


@app.command(epilog=example("vad-import ucf.csv UCF_ten_crop_i3d --store features --name rtfm-i3d"))
def main(
    manifest: ManifestArgument,
    directory: Annotated[Path, Argument(help="A folder of .npy files named after the videos.")],
    store: StoreOption,
    name: Annotated[str, Option(help="The feature set to fill.")],
    segments: Annotated[bool, Option("--segments", help="Rows divide each video evenly.")] = False,
    axes: Annotated[str | None, Option(help="time,crop or crop,time, where shapes cannot tell.")] = None,
    crop_order: Annotated[
        str | None, Option(help="torchvision, centre-first or ur-dmu: to pair crops with extracted ones.")
    ] = None,
    source: Annotated[str | None, Option(help="Who made the features, for the recipe. [default: NAME]")] = None,
    suffix: Annotated[str, Option(help="Read only <video><suffix>.npy, such as _rgb.")] = "",
    replace: ReplaceOption = False,
) -> None:
    """Bring published features into a store, joined to the manifest's videos by name."""
    with reporting():
        from ..data_manifests import read_manifest
        from .importer import import_features

        summary = import_features(
            read_manifest(manifest),
            directory,
            store,
            name,
            segments=segments,
            axes=axes,
            crop_order=crop_order,
            source=source,
            suffix=suffix,
            replace=replace,
        )
        summary.report()
        raise Exit(summary.exit_status)
