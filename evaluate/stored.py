"""Feeding a store's features to a scorer."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

from .. import detect, extract
from ..core.errors import VadError, refuse_any
from ..core.identity import sha256
from ..core.progress import progress_bar
from ..core.timeline import Timeline
from ..data_manifests import Video
from ..detect import UNTRAINED_RULE, Detects, EventRule, Scorer, Scores, ScoreStream, Sights
from ..detect.stream import Features
from ..runs import Calibration, Prompts, RunFolder
from ..store import Recipe, Streams

if TYPE_CHECKING:
    import torch

    from ..runs import Run

ROWS_AT_ONCE = 1024


def score_pieces(scorer: Scorer, streams: Streams, parts: str | Sequence[tuple[str, Timeline]]) -> Iterator[Scores]:
    """Of one video, by its id; or of several that follow each other on one timeline."""
    stream = ScoreStream(scorer)
    for video_id, timeline in [(parts, streams.timeline(parts))] if isinstance(parts, str) else parts:
        for start in range(0, len(timeline), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            yield from stream.push(timeline[rows], streams.read(video_id, rows))
    yield from stream.finish()


def score_videos(scorer: Scorer, streams: Streams, videos: Sequence[Video]) -> dict[str, Scores]:
    scores = {}
    with progress_bar("Scoring", len(videos), "videos") as progress:
        for name in (video.video_id for video in videos):
            scores[name] = Scores.join([replace(piece, readings=None) for piece in score_pieces(scorer, streams, name)])
            progress.update()
    return scores


def prompt_scorer(target: "extract.Target", *given: Prompts) -> "detect.PromptScorer":
    prompts = [text for each in given for text in each.prompts]
    return detect.PromptScorer(
        partial(extract.embed_texts, target),
        prompts,
        [text for each in given for text in each.normal_prompts],
        only_prompts=bool(prompts) and any(each.only_prompts for each in given),
    )


def run_scorers(
    run: "Run", device: "torch.device", weights: "extract.WeightFiles | None" = None
) -> Callable[..., Detects]:
    """A function of a camera's name, on which lessons depend, and of its prompts, for a run on the untrained scorer."""
    record = run.record

    @cache
    def untaught(more: Prompts) -> Detects:
        if run.model or not record:
            return detect.ModelScorer(run, device)
        own = Prompts.parse(record.model_settings, "the run")
        return prompt_scorer(extract.target_for("", record.recipes[0], weights), own, more)

    @cache
    def scorer(camera: str = "", more: Prompts | None = None) -> Detects:
        own = untaught(more if more and not run.model else Prompts())
        return (
            detect.TaughtScorer(own, run.lessons.on(camera), sights_for(record.recipes))
            if record and run.lessons
            else own
        )

    return scorer


def rule_of(run: "Run") -> EventRule:
    """With the threshold that was saved in it, or else its own."""
    folder = RunFolder(run.path) if run.path and run.record else None
    saved = folder and folder.weights.exists() and Calibration.find(folder.path, sha256(folder.weights))
    rule = EventRule() if run.model else UNTRAINED_RULE
    return rule.model_copy(update=saved.rule if saved else {"threshold": run.threshold})


def sights_for(recipes: Sequence[Recipe]) -> Callable[[Features], Sights]:
    return partial(Sights.of, widths=[(recipe.backbone, recipe.width) for recipe in recipes])


def check_features(run: "Run", streams: Streams, *, trust_recipe: bool = False) -> None:
    """Refuse features that the run cannot score rightly."""
    if not (record := run.record) and not trust_recipe:
        raise VadError(
            f"{run.path} is a published checkpoint, with no recipe to check the features against. "
            "If they are the kind that it learnt from, pass --trust-recipe."
        )
    widths = [recipe.width for recipe in record.recipes] if record else [len(run.scaling.scale)]
    if widths != (streams.widths if record else [sum(streams.widths)]):
        raise VadError(f"The model takes features of width {widths}, not {streams.widths}.")
    if record and not trust_recipe:
        pairs = zip(streams.sets, record.recipes, strict=True)
        refuse_any(
            "The model learnt from features of another recipe, so its scores would mean nothing. The store has",
            [f"{each.name}: {line}" for each, recipe in pairs for line in each.recipe.differences(recipe)],
        )
