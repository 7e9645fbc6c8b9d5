"""What each benchmark holds when it is whole, and where its authors publish the files that a download lacks."""

from collections import Counter
from collections.abc import Iterable

from ..core.download import WebFile
from .manifest import Video

COUNTS = {
    "ucf-crime": {"train": 1610, "test": 290},
    "xd-violence": {"train": 3954, "test": 800},
    "shanghaitech": {"train": 238, "test": 199},
}
_SULTANI = (
    "https://raw.githubusercontent.com/WaqasSultani/AnomalyDetectionCVPR2018/8aa957cdaa7eac821e07115fe63920c3b07da59d/"
)
_ZHONG = (
    "https://raw.githubusercontent.com/jx-zhong-for-academic-purpose/GCN-Anomaly-Detection/"
    "2eb51b56b93271f7a140b0d5d406bc1f3c37e275/ShanghaiTech_new_split/"
)
PUBLISHED = {
    source.url.rpartition("/")[2]: source
    for source in [
        # UCF-Crime's download has this file, but empty.
        WebFile(_SULTANI + "Anomaly_Train.txt", "ea91e03de7581bfa6b139e663ebb7511ab1651c33427f85741d3f497a2027744"),
        WebFile(
            "https://roc-ng.github.io/XD-Violence/images/annotations.txt",
            "27b583ba06fe2e096d7e3d281845365c3b24de7e30797ae5c1ec771667e04c2f",
        ),
        WebFile(_ZHONG + "SH_Train.txt", "ea8a43bc2cf7353d3ac16c0707d48c97571b7d000e83d46b747ba08ce0aa7783"),
        WebFile(_ZHONG + "SH_Test.txt", "3480f2401cc5659204bcfb317c891554a434a34eda384ae6b34fcee6364565a3"),
    ]
}


def shortfall(dataset: str, videos: Iterable[Video], splits: Iterable[str] = ("train", "test")) -> str:
    """How those videos differ from the whole data set, such as `700 of 800 test videos`; empty if they do not."""
    counts, whole = Counter(video.split for video in videos), COUNTS.get(dataset, {})
    wrong = [split for split in splits if split in whole and counts[split] != whole[split]]
    return ", ".join(f"{counts[split]:,} of {whole[split]:,} {split} videos" for split in wrong)
