"""The page's requests. A file is served only by the id that the findings give it, never by a path."""

import secrets
import shlex
import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import av
from fastapi import Body, FastAPI, HTTPException, Query, Request
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, Response
from pydantic import FiniteFloat

from ..core.boxes import Box
from ..core.errors import VadError
from ..findings import Finding, Findings, Reel, Reels
from ..findings.moments import as_playable, picture_at, piece_of
from ..reports.page import STATIC, render
from . import queue
from .lanes import Lane, Lanes
from .lesson_job import LessonJob, first_free
from .playback import clip_at, footage_of, moment_at, picture_of, piece_span
from .search import Hit, Search
from .settings import Settings
from .verdicts import export_manifest, mark

HERE = Path(__file__).parent
FILES = {path.name: path for folder in (STATIC, HERE / "static") for path in folder.iterdir()}
POLICY = (
    "default-src 'self'; script-src 'self' 'nonce-{}'; img-src 'self' data:; media-src 'self' blob:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
T = TypeVar("T")


class Review:
    """One findings folder, and what is remembered of it between requests."""

    def __init__(self, findings: Findings) -> None:
        self.findings, self.search, self.job = findings, Search(findings), LessonJob(findings.folder.absolute())
        self._lanes, self._lock = lru_cache(1)(lambda _: Lanes(findings)), threading.Lock()

    @property
    def lanes(self) -> Lanes:
        with self._lock:
            return self._lanes(self.findings.version[0])

    def lane(self, key: str) -> Lane:
        return _found(self.lanes.by_key.get(key), "camera")

    def finding(self, id: str) -> Finding:
        return _found(next(iter(self.findings.select("id = :id", id=id)), None), "event")

    def reel(self, id: int) -> Reel:
        return _found(next(iter(Reels(self.findings).select("id = :id", id=str(id))), None), "footage")

    def describe(self, finding: Finding) -> dict[str, Any]:
        return queue.describe(finding, self.findings, self.lanes)


def create_app(review: Review) -> FastAPI:
    app = FastAPI(
        openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
    )
    for add in (_page, _events, _footage, _cameras, _learning):
        add(app, review)
    for kind, status in {FileNotFoundError: 404, VadError: 400, OSError: 500, av.FFmpegError: 400}.items():
        app.add_exception_handler(kind, _explaining(status))
    return app


def _page(app: FastAPI, review: Review) -> None:
    @app.get("/")
    def page() -> HTMLResponse:
        nonce, modules = secrets.token_hex(16), {path.stem: f"./static/{name}" for name, path in FILES.items()}
        html = render(
            HERE / "templates/review.html",
            title=review.findings.folder.resolve().name,
            folder=shlex.quote(str(review.findings.folder)),
            nonce=nonce,
            modules=modules,
        )
        return HTMLResponse(html, headers={"Content-Security-Policy": POLICY.format(nonce)})

    @app.get("/static/{name}")
    def static(name: str) -> FileResponse:
        return FileResponse(_found(FILES.get(name), "file"))

    @app.get("/version")
    def version() -> tuple[int, int]:
        return review.findings.version


def _events(app: FastAPI, review: Review) -> None:
    findings = review.findings

    @app.get("/queue")
    def ids(choice: Annotated[queue.Choice, Query()]) -> JSONResponse:
        return JSONResponse({"ids": queue.chosen_ids(findings, choice), "choices": queue.choices(findings)})

    @app.get("/events")
    def events(id: Annotated[list[str], Query(max_length=200)]) -> list[dict[str, Any]]:
        return [review.describe(finding) for each in id for finding in findings.select("id = :id", id=each)]

    @app.put("/events/{id}/verdict")
    def judge(
        id: str, verdict: Annotated[Literal["right", "wrong"] | None, Body(embed=True)] = None
    ) -> list[dict[str, Any]]:
        findings.judge({review.finding(id).id: verdict})
        return events([id])

    @app.post("/events")
    def missed(
        lane: Annotated[str, Body()], start: Annotated[FiniteFloat, Body()], end: Annotated[FiniteFloat, Body()]
    ) -> dict[str, Any]:
        return review.describe(mark(findings, review.lanes, review.lane(lane), start, end))

    @app.get("/events/{id}/clip")
    def clip(id: str) -> FileResponse:
        return _kept(findings.clip_of(review.finding(id).id), findings)

    @app.get("/events/{id}/picture")
    def picture(id: str) -> FileResponse:
        return _kept(findings.picture_of(review.finding(id).id), findings)


def _footage(app: FastAPI, review: Review) -> None:
    @app.get("/lanes")
    def lanes() -> JSONResponse:
        settings = Settings(review.findings)
        described = [
            lane.describe() | {"threshold": settings.threshold_of(lane.camera)} for lane in review.lanes.by_key.values()
        ]
        return JSONResponse(described)

    @app.get("/timeline")
    def timeline(
        lane: str,
        start: FiniteFloat,
        seconds: Annotated[FiniteFloat, Query(gt=0.01)],
        pixels: Annotated[int, Query(ge=1, le=8000)],
    ) -> JSONResponse:
        lanes, own, end = review.lanes, review.lane(lane), start + seconds
        return JSONResponse({"steps": lanes.steps(own, start, end, pixels), "spans": lanes.spans(own, start, end)})

    @app.get("/moment")
    def moment(lane: str, at: FiniteFloat, event: str | None = None) -> dict[str, Any]:
        return moment_at(review.findings, review.lanes, review.lane(lane), at, review.finding(event) if event else None)

    @app.get("/recordings/{id}")
    def recording(id: int) -> FileResponse:
        path = footage_of(review.reel(id)).path
        return FileResponse(_found(path if as_playable(path) else None, "playable recording"))

    @app.get("/recordings/{id}/pieces/{number}")
    def piece(id: int, number: int) -> Response:
        reel = review.reel(id)
        data = piece_of(footage_of(reel), *piece_span(reel, number), is_plain=reel.origin.is_plain)
        return Response(data, media_type="video/mp4")

    @app.get("/picture")
    def picture(lane: str, at: FiniteFloat) -> Response:
        return Response(picture_of(review.findings, review.lanes, review.lane(lane), at), media_type="image/jpeg")

    def listed(hits: list[Hit]) -> list[dict[str, Any]]:
        lanes, rows = review.lanes, []
        for hit in hits:
            if place := lanes.place_reel(hit.reel):
                key, at = place[0], place[1] + hit.start
                clip = (
                    None
                    if (kept := hit.reel.origin.source.is_in_place)
                    else clip_at(review.findings, lanes, lanes.by_key[key], at)
                )
                first = clip.start if clip else place[1] + hit.reel.start
                rows.append(
                    {"lane": key, "at": at, "from": first, "score": hit.score, "is_recorded": kept or bool(clip)}
                )
        return rows

    @app.get("/search")
    def by_words(text: str) -> list[dict[str, Any]]:
        return listed(review.search.by_words(text))

    @app.get("/like")
    def like(lane: str, at: FiniteFloat) -> list[dict[str, Any]]:
        reel, zero = _found(next(iter(review.lanes.reels_within(review.lane(lane), at, at + 1)), None), "footage")
        return listed(review.search.like(reel, at - zero))


def _cameras(app: FastAPI, review: Review) -> None:
    def known(name: str) -> list[Lane]:
        return _found([lane for lane in review.lanes.by_key.values() if lane.camera == name], "camera")

    @app.get("/camera")
    def camera(name: str) -> dict[str, Any]:
        return Settings(review.findings).describe(known(name)[0].camera)

    @app.get("/camera/counts")
    def counts(name: str) -> dict[str, Any]:
        with Findings(review.findings.folder) as own:
            return Settings(own).counts(known(name))

    @app.get("/camera/picture")
    def picture(name: str) -> Response:
        """From its latest recording; or else a watch's, or that of its latest event."""
        reel = review.reel(int(known(name)[0].reels[-1, 0]))
        if reel.origin.source.is_in_place:
            return Response(
                picture_at(footage_of(reel), (reel.start + reel.end) / 2, is_plain=reel.origin.is_plain),
                media_type="image/jpeg",
            )
        ids = queue.chosen_ids(review.findings, queue.Choice(order="newest", camera=name))
        paths = [review.findings.scene_of(name), *map(review.findings.picture_of, ids)]
        return _kept(_found(next(filter(Path.exists, paths), None), "picture"), review.findings)

    @app.put("/camera/threshold")
    def threshold(name: str, threshold: Annotated[float | None, Body(embed=True)] = None) -> dict[str, Any]:
        Settings(review.findings).save(known(name)[0].camera, {"threshold": threshold})
        return camera(name)

    @app.put("/camera/zones")
    def zones(
        name: str,
        zones: Annotated[list[Box], Body(embed=True, max_length=100)],
        was: Annotated[list[Box] | None, Body()] = None,
    ) -> dict[str, Any]:
        if was is not None and was != list(camera(name)["zones"]):
            raise VadError("This camera's zones have been changed elsewhere. Load the page again, and redraw yours.")
        Settings(review.findings).save(known(name)[0].camera, {"ignore": zones})
        return camera(name)


def _learning(app: FastAPI, review: Review) -> None:
    job = review.job

    @app.get("/learning")
    def status() -> dict[str, Any]:
        return job.status

    @app.post("/learning/{action}")
    def act(action: Literal["start", "keep", "discard"]) -> dict[str, Any]:
        {"start": job.start, "keep": job.keep, "discard": job.discard}[action]()
        return job.status

    @app.post("/manifest")
    def manifest() -> dict[str, Any]:
        path = first_free(review.findings.folder.absolute(), "verdicts-{}.csv")
        return {"rows": export_manifest(review.findings, path), "path": str(path)}


def _found(thing: T | None, kind: str) -> T:
    if not thing:
        raise HTTPException(404, f"The findings have no such {kind}.")
    return thing


def _kept(path: Path, findings: Findings) -> FileResponse:
    return FileResponse(_found(path if findings.holds(path) else None, "file"))


def _explaining(status: int) -> Callable[[Request, Exception], Response]:
    return lambda _, error: JSONResponse({"detail": str(error)}, status)
