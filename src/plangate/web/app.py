"""The routes. Each reads a request, calls one use case, and fills a template."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from itertools import islice
from pathlib import Path
from threading import Event
from typing import Any, TypeVar

import msgspec
from markupsafe import Markup
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from plangate.commands.fix.run import offer
from plangate.commands.show import whole_review
from plangate.commands.verify import verify
from plangate.core.errors import InputError, PlangateError
from plangate.pipeline.source_diff import source_diff, with_source_diff
from plangate.runs.report import report
from plangate.runs.store import Run
from plangate.stacks.declared import settings_of
from plangate.stacks.discovery import all_stacks, with_declared
from plangate.views import whole_plan
from plangate.views.html import rows
from plangate.views.html.pages import Pages
from plangate.views.html.report import of_run
from plangate.web import decisions
from plangate.web.access import BrowserAccess
from plangate.web.orders import Ask
from plangate.web.room import Room

T = TypeVar("T")
HERE = Path(__file__).parent
MOST_BYTES = 1 << 20
MOST_SHOWN = 500_000  # characters of one artifact
RUNS_A_PAGE = 20
MOST_PLAN_LINES = 30_000
LISTS = {"changes": (rows.changes, 100), "findings": (rows.findings, 10)}
BEAT_SECONDS = 0.15


class ControlRoomApp:
    def __init__(self, room: Room) -> None:
        self.room, self.base = room, ""
        self.closing = Event()
        self.pages = Pages([room.repository], HERE / "templates")
        self.pages.environment.globals |= {
            "repository": room.repository.name,
            "in_sandbox": room.in_sandbox,
            "lists": LISTS,
        }

    def app(self, access: BrowserAccess) -> ASGIApp:
        self.base = self.pages.environment.globals["base"] = Markup(access.base)
        for name in self.pages.environment.list_templates(["html"]):  # so that the first page is as quick as any
            self.pages.environment.get_template(name)
        routes = [
            Route("/", self.home),
            Route("/events", self.events),
            Route("/stacks", self.stacks),
            Route("/ask", self.ask, methods=["POST"]),
            Route("/runs/{run}", self.run),
            Route("/runs/{run}/list/{name}", self.listed),
            Route("/runs/{run}/artifacts/{name}", self.artifact),
            Route("/runs/{run}/plan", self.whole_plan),
            Route("/runs/{run}/diff", self.diff),
            Route("/runs/{run}/report", self.report),
            Route("/runs/{run}/offer", self.offer),
            Route("/runs/{run}/verify", self.verify),
            Route("/runs/{run}/decide", self._act(decisions.decide, decisions.PageDecision), methods=["POST"]),
            Route("/runs/{run}/fix", self._act(decisions.decide_fix, decisions.PageDecision), methods=["POST"]),
            Route("/runs/{run}/answer", self._act(decisions.answer, decisions.TypedAnswer), methods=["POST"]),
            Route("/runs/{run}/stop", self.stop, methods=["POST"]),
            Mount("/static", StaticFiles(directory=HERE / "static")),
        ]
        handlers = dict.fromkeys((PlangateError, 404, 500), self.failed)
        return Starlette(routes=[Mount(access.base, routes=routes)], exception_handlers=handlers)

    def home(self, request: Request) -> Response:
        return self._live("home.html", lambda: self.room.home(_number(request, "most") or RUNS_A_PAGE))

    def run(self, request: Request) -> Response:
        return self._live("run-page.html", lambda: self.room.page(self._run(request)))

    def stacks(self, _: Request) -> Response:
        home, settings = self.room.repository, settings_of(self.room.repository)
        found = with_declared(all_stacks(home, settings), home, settings)
        here = [stack.label for stack in found if stack.folder == self.room.folder]
        return self._page("stacks.html", names=[stack.label for stack in found], here=here)

    def listed(self, request: Request) -> Response:
        run, name, asked = self._run(request), request.path_params["name"], request.query_params
        if name not in LISTS:
            raise InputError("No such list")
        (search, most), text, kind = LISTS[name], asked.get("search", ""), asked.get("kind", "")
        found = search(self.room.review(run), text[:200], kind, _number(request, "start"), most)
        return self._page("listed.html", name=name, found=found)

    def artifact(self, request: Request) -> Response:
        run, name = self._run(request), request.path_params["name"]
        content = self.pages.local_paths.value(self.room.artifact(run, name), local=name != "review.json")
        text = msgspec.json.format(msgspec.json.encode(content), indent=2).decode()
        return self._page("artifact.html", id=run.id, name=name, text=text[:MOST_SHOWN], cut=len(text) > MOST_SHOWN)

    def whole_plan(self, request: Request) -> Response:
        run = self._run(request)
        text = "\n".join(islice(whole_plan.lines(whole_review(run)), MOST_PLAN_LINES + 1))
        cut = text.count("\n") >= MOST_PLAN_LINES
        return self._page("artifact.html", id=run.id, name="The whole plan", text=text, cut=cut)

    def diff(self, request: Request) -> Response:
        run = self._run(request)
        diff = source_diff(run, report(run))
        template = "edited.html" if "x-part" in request.headers else "artifact.html"
        return self._page(template, id=run.id, name="Source", title="Source, as edited", diff=diff)

    def report(self, request: Request) -> Response:
        run = self._run(request)
        saved = {"Content-Disposition": f'attachment; filename="plangate-{run.id}.html"'}
        return HTMLResponse(of_run(with_source_diff(run, report(run))), headers=saved)

    def offer(self, request: Request) -> Response:
        return self._page("offer.html", fix=offer(self._run(request)))

    def verify(self, request: Request) -> Response:
        return self._page("verified.html", review=verify(self._run(request)))

    async def ask(self, request: Request) -> Response:
        id = await run_in_threadpool(decisions.ask, self.room, await _body(request, Ask))
        return JSONResponse({"location": f"{self.base}/runs/{id}"})

    def stop(self, request: Request) -> Response:
        decisions.stop(self.room, self._run(request))
        return JSONResponse({})

    def _act(self, use_case: Callable[[Room, Run, T], None], kind: type[T]) -> Callable[[Request], Any]:
        async def route(request: Request) -> Response:
            await run_in_threadpool(use_case, self.room, self._run(request), await _body(request, kind))
            return JSONResponse({})

        return route

    async def events(self, _: Request) -> Response:
        """Says only that something has changed. The page then asks for itself again."""

        async def beats() -> AsyncIterator[str]:
            last = ""
            while not self.closing.is_set():
                if (pulse := await run_in_threadpool(self.room.pulse)) != last:
                    yield f"retry: 1000\ndata: {(last := pulse)}\n\n"
                await asyncio.sleep(BEAT_SECONDS)

        return StreamingResponse(beats(), media_type="text/event-stream")

    def failed(self, request: Request, error: Exception) -> Response:
        if isinstance(error, PlangateError):
            status = 409 if not isinstance(error, InputError) else 404 if request.method == "GET" else 400
        elif (status := getattr(error, "status_code", 500)) == 404:
            error = PlangateError("No such page", "Nothing is at this address.")
        else:  # its own words may hold anything
            error = PlangateError("plangate could not show this", "", "The terminal that runs `plangate ui` says why.")
        whole = request.method == "GET" and "x-part" not in request.headers
        return self._page("failed.html" if whole else "failure.html", status, error=error)

    def _run(self, request: Request) -> Run:
        return self.room.find(request.path_params["run"])

    def _live(self, template: str, gather: Callable[[], dict[str, Any]]) -> Response:
        pulse = self.room.pulse()  # first, so that what happens while the page is made is not missed
        return self._page(template, pulse=pulse, broken=self.room.journal.log().broken, **gather())

    def _page(self, template: str, status: int = 200, /, **values: Any) -> Response:
        return HTMLResponse(self.pages.render(template, **values), status)


def _number(request: Request, name: str) -> int:
    text = request.query_params.get(name, "")
    return int(text) if re.fullmatch(r"[0-9]{1,9}", text) else 0


async def _body(request: Request, kind: type[T]) -> T:
    content = b""
    async for chunk in request.stream():
        if len(content := content + chunk) > MOST_BYTES:
            raise InputError("That is too long", "The limit is 1 MB.", "Say it in fewer words.")
    try:
        return msgspec.json.decode(content, type=kind)
    except (ValueError, RecursionError) as error:
        raise InputError("The page sent something unusable", str(error)[:200], "Reload it, and try again.") from None
