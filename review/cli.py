"""vad-review"""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from .. import review, runs
from ..core.command import create_app, example, reporting
from ..core.errors import VadError

if TYPE_CHECKING:
    from ..findings import Findings

app = create_app()


@app.command(epilog=example("vad-review found", "vad-review found --verdicts verdicts.csv --learn run"))
def main(
    folder: Annotated[Path, Argument(metavar="DIR", help="The --out of vad-detect or vad-watch.")],
    port: Annotated[int | None, Option(min=0, max=65535, help="For the page. [default: any free one]")] = None,
    verdicts: Annotated[Path | None, Option(help="Record a table of id,verdict: right or wrong.")] = None,
    learn: Annotated[Path | None, Option(metavar="RUN", help="Learn from the verdicts, and save that run.")] = None,
    search: Annotated[str | None, Option(metavar="TEXT", help="Print the moments most like these words.")] = None,
    manifest: Annotated[Path | None, Option(help="Write the judged events' clips as a manifest.")] = None,
) -> None:
    """Watch the events, say right or wrong, and the detector learns. Prints the address of its page.

    With any option but --port, it does that and exits.
    """
    with reporting():
        from ..core.progress import counted, log
        from ..findings import open_findings

        serves = not (verdicts or learn or manifest) and search is None
        if port is not None and not serves:
            raise VadError("--port is for the page, so it goes with no other option.")
        given = review.read_verdicts(verdicts) if verdicts else {}
        with open_findings(folder) as findings:
            if given:
                findings.judge(given)
                log.info("Recorded %s.", counted(len(given), "verdict"))
            if manifest:
                log.info("%s lists %s.", manifest, counted(review.export_manifest(findings, manifest), "clip"))
            if learn:
                _learn(findings, learn)
            if search is not None:
                _search(findings, search)
            if serves:
                from .server import serve

                serve(findings, port or 0, partial(print, flush=True))


def _learn(findings: "Findings", out: Path) -> None:
    from ..core.progress import print_table, progress_bar

    if out.resolve() == findings.folder.resolve():
        raise VadError("Give the run a folder of its own.")
    with runs.TAUGHT_RUN.reserve(out):
        with progress_bar("Learning", 100, "%") as bar:
            learnt = review.learn_from_verdicts(findings, lambda _, share: bar.update(round(100 * share) - bar.n))
        learnt.save(out)
    print_table(learnt.headline, ["Held out", "Without", "With"], learnt.comparison.rows() if learnt.comparison else [])
    print(*learnt.notes, f"Run: {out}", sep="\n")


def _search(findings: "Findings", text: str) -> None:
    from ..data_manifests.tables import format_table

    hits = review.Search(findings).by_words(text)
    rows = [(hit.reel.origin.video, round(hit.start, 3), round(hit.end, 3), round(hit.score, 4)) for hit in hits]
    sys.stdout.write(format_table(["video", "start_seconds", "end_seconds", "score"], rows).decode())
