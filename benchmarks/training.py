"""A training step as vad-train takes it, beside the same model in plain float32.

python benchmarks/training.py [--device cuda]
"""

import argparse
import statistics
import time

import torch

from vad.core.device import Compute
from vad.core.progress import print_table
from vad.models import Batch
from vad.runs import RunRecord, resolve_settings
from vad.store import Recipe
from vad.train.loop import Trainer

WIDTHS = {"dtcl": [1024], "vadhoi": [512, 256]}
SEGMENTS = 32


def compare(name, compute, rounds):
    model_settings, training = resolve_settings(name, None, {})
    recipes = [Recipe(width=width, crops=("whole",)) for width in WIDTHS[name]]
    plan = RunRecord(
        model=name,
        model_settings=model_settings.model_dump(),
        training=training,
        seed=0,
        features=[],
        recipes=recipes,
        videos={},
        labels="",
    )
    labels = torch.tensor([0.0, 1.0]).repeat_interleave(training.batch)
    parts = (torch.randn(len(labels), 1, SEGMENTS, sum(WIDTHS[name])), labels, labels[:, None].expand(-1, SEGMENTS))
    batch = Batch(*(part.to(compute.device) for part in parts))
    trainer, plain = Trainer(plan, compute), plan.build_model().to(compute.device)
    optimiser = torch.optim.Adam(plain.parameters(), training.learning_rate, weight_decay=training.weight_decay)

    def plain_step():
        optimiser.zero_grad()
        (loss := sum(plain.losses(batch).values())).backward()
        optimiser.step()
        loss.item()

    def seconds(step):
        start = time.perf_counter()
        step()
        return time.perf_counter() - start

    times = [(seconds(lambda: trainer.take_step(batch)), seconds(plain_step)) for _ in range(rounds + 1)][1:]
    ours, theirs = map(statistics.median, zip(*times, strict=True))
    return [name, str(len(labels)), f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.2f}×"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    compute = Compute.choose(parser.parse_args().device)
    rows = [compare(name, compute, 4 if compute.device.type == "cpu" else 40) for name in WIDTHS]
    print_table(f"Seconds a step on {compute}", ["Model", "Videos", "Ours", "Plain float32", "Ratio"], rows)


if __name__ == "__main__":
    main()
