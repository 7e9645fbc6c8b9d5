"""The cost of each input size for detr and hotr, against agreement with 800 pixels, on DETR's real weights.

python benchmarks/detr_size.py FOLDER_OF_VIDEOS
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

from vad.core.device import Compute
from vad.core.progress import print_table
from vad.data_manifests.survey import find_videos
from vad.extract import plan_targets
from vad.extract.decode.worker import Request, decode
from vad.extract.geometry import view_of
from vad.extract.network import Network

SIZES = (800, 640, 448, 320, 224)
FRAMES = 36


def main():
    paths, reference, rows = find_videos(Path(sys.argv[1])).videos, None, []
    paths = paths[:: max(len(paths) // FRAMES, 1)][:FRAMES]
    for size in SIZES:
        (target,) = plan_targets(["detr"], crops=1, size=size)
        frames = [next(decode(Request(path, None, None, (view_of(target.recipe),)))).pictures[0] for path in paths]
        backend, start = Network(target, Compute.choose("cpu", "float32"), batch=1).backend, time.process_time()
        features = torch.from_numpy(np.concatenate([backend.submit([frame])()[:, 0] for frame in frames]))
        seconds = (time.process_time() - start) / len(frames)
        reference = features if reference is None else reference
        plain = F.cosine_similarity(features, reference)
        centred = F.cosine_similarity((features - features.mean(0))[:, None], reference - reference.mean(0), dim=-1)
        nearest = (centred.argmax(dim=1) == torch.arange(len(frames))).float()
        rows.append([str(size), *(f"{x:.2f}" for x in (seconds, plain.mean(), centred.diag().mean(), nearest.mean()))])
    header = ["Size", "CPU seconds a frame", "Mean cosine", "Centred", "Nearest is the same frame"]
    print_table(f"{len(paths)} frames, in plain float32", header, rows)


if __name__ == "__main__":
    main()
