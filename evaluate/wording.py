"""The metrics in words, for the terminal and the report alike."""

from typing import Any, NamedTuple

from ..core.progress import counted, print_table, some_of


class Metric(NamedTuple):
    name: str
    meaning: str


METRICS = {
    "auc": Metric("Frame AUC", "How often an abnormal frame scores above a normal one."),
    "ap": Metric("AP, step-wise", "How many of the top-scoring frames are abnormal, on average over all depths."),
    "pr_auc": Metric("AP, trapezoid", "The same by trapezoids, as DTCL and RTFM have it."),
    "auc_sub": Metric("AUC within abnormal videos", "Frame AUC without the normal videos: whether it can tell when."),
    "ap_sub": Metric("AP within abnormal videos", "AP without the normal videos."),
    "far": Metric("Normal videos' frames at 0.5 or more", "The papers' false-alarm rate. Lower is better."),
    "video_auc": Metric("Video AUC", "How often an abnormal video peaks above a normal one."),
    "event_map": Metric("Event mAP, IoU 0.1–0.5", "Whether the strongest alarms start and end where true events do."),
    "false_alarms_per_hour": Metric("False alarms an hour", "Alarms in normal videos. Lower is better."),
}


def headline(metrics: dict[str, Any]) -> str:
    counts = metrics["detections"]
    alarms = counted(counts["false_alarms"], "false alarm")
    videos = f"{counts['untimed_found']:,} of {counted(counts['untimed'], 'abnormal video')} without times"
    if not counts["events"]:
        return (
            f"Raised an alarm in {videos}, with {alarms}."
            if counts["untimed"]
            else f"Raised {alarms}. There are no events to find."
        )
    found = f"Found {counts['found']:,} of {counted(counts['events'], 'event')}, with {alarms}."
    return found + f" Raised an alarm in {videos}." * bool(counts["untimed"])


def basis(metrics: dict[str, Any]) -> str:
    """What the headline rests on."""
    flagged = metrics["detections"]["flagged"]
    videos = counted(metrics["videos"], "video") + f" of the {metrics['split']} split" * (metrics["split"] != "all")
    share = "" if flagged is None else f" Alarms cover {flagged:.1%} of the normal frames."
    return f"That is on {videos}, at a threshold of {metrics['events']['threshold']:.4g}.{share}"


def value_of(metrics: dict[str, Any], key: str) -> str:
    if metrics[key] is None:
        return "none"
    return f"{metrics[key]:.4f}" + (f" ± {metrics['spread'][key]:.4f}" if key in metrics.get("spread", {}) else "")


def interval_of(metrics: dict[str, Any], key: str) -> str:
    return "{:.3f} to {:.3f}".format(*metrics["intervals"][key]) if key in metrics.get("intervals", {}) else ""


def chance_of(metrics: dict[str, Any], key: str) -> str:
    return f"{metrics['chance'][key]:.3f}" if metrics[key] is not None and key in metrics["chance"] else ""


def support_of(metrics: dict[str, Any], key: str) -> str:
    return str(metrics["reasons"].get(key) or metrics["rests_on"][key])


def flattery(metrics: dict[str, Any]) -> list[str]:
    labels_alone = metrics["label_only_auc"]
    if labels_alone is None or labels_alone <= 0.5:
        return []
    return [f"Frame AUC flatters: knowing each video's label, and nothing of when, would get {labels_alone:.3f}."]


def caveats(metrics: dict[str, Any]) -> list[str]:
    """Whatever weakens the figures, for every output."""
    untimed, partial = metrics.get("videos_without_frame_labels"), metrics.get("partial")
    found = [
        metrics.get("selected_on_test") and f"Weights: {metrics['selection']}.",
        partial and f"PARTIAL: this rests on {partial}, so it is not the benchmark's figure.",
        untimed
        and f"There are no event times for {untimed:,} of {counted(metrics['abnormal_videos'], 'abnormal video')}, "
        "so the frame and event metrics leave those out.",
        metrics.get("split_caveat"),
        metrics.get("recipe_trusted") and "The features' recipe was vouched for, not checked.",
        metrics.get("code_changed") and "The model's code has changed since it was trained.",
        metrics.get("calibrated_on")
        and f"The threshold was set on {metrics['calibrated_on']:,} of these videos, so it flatters on them.",
        metrics.get("missing") and f"Left out, for lack of scores: {some_of(metrics['missing'])}.",
        metrics.get("duplicates")
        and f"The benchmark's own split has {counted(len(metrics['duplicates']), 'training video')} among these, under "
        "other names. metrics.json lists them.",
    ]
    return [caveat for caveat in found if caveat]


def weights_of(metrics: dict[str, Any]) -> list[str]:
    """Unless that is among the caveats."""
    return [f"Weights: {metrics['selection']}."] if "selection" in metrics and not metrics["selected_on_test"] else []


def metric_table(metrics: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    cells = {"Value": value_of, "95% interval": interval_of, "Chance": chance_of, "Rests on": support_of}
    return ["Metric", *cells], [
        [m.name, *(cell(metrics, key) for cell in cells.values())] for key, m in METRICS.items()
    ]


def print_metrics(metrics: dict[str, Any]) -> None:
    print_table(f"{headline(metrics)}\n{basis(metrics)}", *metric_table(metrics))
    for line in [*flattery(metrics), *weights_of(metrics), *caveats(metrics)]:
        print(line)
