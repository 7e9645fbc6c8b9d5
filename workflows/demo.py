"""Every stage, on a few synthetic scenes."""

import random
from pathlib import Path

from ..core.files import prepare_folder
from ..core.progress import Progress, log
from ..core.tables import write_table
from ..data_manifests import folder_manifest, write_manifest
from ..evaluate import Evaluator
from ..evaluate.metrics import print_metrics
from ..extract import Execution, WeightFiles, extract_features, plan_targets
from ..train import train_model
from .scenes import write_scene

SCENES = 32


def run_demo(out: Path, *, weights: WeightFiles | None = None, device: str = "auto") -> Path:
    """Returns the path of the evaluation report."""
    log.info("These scenes are synthetic. They show that the stages work, not how well the model does on real footage.")
    targets = plan_targets(["clip"], crops=1, weights=weights)
    footage, chance, events = prepare_folder(out / "synthetic-scenes"), random.Random(0), []
    with Progress("Rendering", SCENES, "scenes") as progress:
        for number in range(SCENES):
            path, start = footage / f"synthetic-{number:02}.mp4", chance.randrange(2, 12) / 2
            fire = (start, start + chance.randrange(5, 9) / 2) if number % 2 else None
            events += [(path.name, *fire)] if fire else []
            if not path.exists():
                write_scene(path, number, fire)
            progress.advance()
    write_table(footage / "events.csv", ["file", "start", "end"], events)
    videos = folder_manifest(footage, labels=footage / "events.csv", test=0.25)
    write_manifest(videos, footage / "manifest.csv", overwrite=True)
    extract_features(videos, out / "store", targets, Execution(device)).report()
    run = train_model(videos, out / "store", ["clip"], out / "run", device=device)
    evaluation = Evaluator(videos).run(run, out / "store", device=device)
    print_metrics(evaluation.metrics)
    return evaluation.save(out / "evaluation")
