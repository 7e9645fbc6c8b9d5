"""Every stage, on a few synthetic scenes."""

import random
from pathlib import Path

from ..core.files import prepare_folder, write_bytes
from ..core.outputs import Output, table_mark
from ..core.progress import log, progress_bar
from ..data_manifests import folder_manifest
from ..data_manifests.tables import write_table
from ..data_manifests.writing import format_manifest
from ..evaluate import Evaluator
from ..evaluate.wording import print_metrics
from ..extract import ExtractOptions, WeightFiles, extract_features, plan_targets
from ..reports import save_evaluation
from ..train import train_model
from .detect import Detector
from .scenes import write_scene

SCENES = 32
RECORDINGS = {
    "gate/gate_20260301210500.mp4": (101, (6, 13)),
    "gate/gate_20260301210540.mp4": (101, None),
    "market/market_20260301210505.mp4": (105, None),
    "market/market_20260301210525.mp4": (105, (9, 15)),
    "station/station_20260301210510.mp4": (103, (2, 6)),
    "station/station_20260301210540.mp4": (103, (10, 17)),
}
"""Of three cameras that the model has not seen: each file's street, and when a fire burns in it."""
RECORDING_SECONDS = 20
LABELS = Output(
    "vad-demo", {"manifest.csv": table_mark(r"path,video_id,\S*"), "events.csv": table_mark(r"file,start,\S*")}
)


def run_demo(out: Path | str, *, weights: WeightFiles | None = None, device: str = "auto") -> Path:
    """Returns the path of the evaluation report. The findings are in `found`."""
    log.info("These scenes are synthetic. They show that the stages work, not how well the model does on real footage.")
    out, targets = Path(out), plan_targets(["clip"], crops=1, weights=weights)
    footage, chance, events = prepare_folder(out / "synthetic-scenes"), random.Random(0), []
    with LABELS.replace(footage) as stage:
        with progress_bar("Rendering", SCENES, "scenes") as progress:
            for number in range(SCENES):
                path, start = footage / f"synthetic-{number:02}.mp4", chance.randrange(2, 12) / 2
                fire = (start, start + chance.randrange(5, 9) / 2) if number % 2 else None
                events.append((path.name, *fire, 1) if fire else (path.name, None, None, 0))
                if not path.exists():
                    write_scene(path, number, fire)
                progress.update()
        write_table(stage / "events.csv", ["file", "start", "end", "label"], events)
        videos = folder_manifest(footage, labels=stage / "events.csv", only_listed=True, test=0.25)
        write_bytes(stage / "manifest.csv", format_manifest(videos, footage))
    extract_features(videos, out / "store", targets, ExtractOptions(device)).report()
    run = train_model(videos, out / "store", ["clip"], out / "run", device=device)
    evaluation = Evaluator(videos, name="the synthetic scenes").run(run, out / "store", device=device)
    print_metrics(save_evaluation(out / "evaluation", evaluation))
    for name, (street, fire) in RECORDINGS.items():
        if not (path := out / "synthetic-cameras" / name).exists():
            write_scene(prepare_folder(path.parent) / path.name, street, fire, RECORDING_SECONDS)
    detector = Detector.load(out / "run", weights=weights, options=ExtractOptions(device))
    detection = detector.detect(out / "synthetic-cameras", cache=out / "found" / "features")
    detection.save(out / "found")
    detection.print()
    return out / "evaluation" / "report.html"
