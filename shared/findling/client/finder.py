"""Finding known objects in scenes."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple, Self, TypeAlias, Unpack

import numpy as np

from findling.client.queries import Wishes, query_of
from findling.client.results import Result
from findling.library.examples import Examples, blaming, is_source, numbered
from findling.library.inspection.reports import Depth, Inspection
from findling.library.photos import cut_views
from findling.library.reports import ViewName
from findling.library.versions import check_objects
from findling.pipeline.recogniser import Models, Recogniser
from findling.pipeline.route_file import choose_route
from findling.pipeline.routes import Route
from findling.shared.context import CORES, Context
from findling.shared.errors import FindlingError, InputError
from findling.shared.limits import MAX_PIXELS, LimitError
from findling.shared.negatives import reported
from findling.shared.pictures import Page, Source, page_name, pages_of, pixels_of, read_scene
from findling.shared.products import Detection, Detections, Hypothesis, Scene
from findling.shared.views import View

LOOK_AHEAD = 2  # Scenes in hand for each job, so that one slow scene leaves no core idle.
PIXELS_IN_HAND = MAX_PIXELS  # So that many cores never need more memory than the largest scene does.
KEPT_VIEWS = 64  # Of a catalog, for `verify`.

_log = logging.getLogger(__name__)


class NamedScene(NamedTuple):
    """A scene with the name that its result and its errors will carry."""

    name: str
    source: Source

    @property
    def page(self) -> int | None:
        return self.source.number if isinstance(self.source, Page) else None

    @property
    def label(self) -> str:
        """What messages call it: its name, with its page if it is one."""
        return page_name(self.name, self.page)


_Search: TypeAlias = Callable[[NamedScene, bool, Context], Result]


class Finder:
    """Finds a fixed set of objects. Build it once: it is safe across threads."""

    objects: tuple[str, ...]
    """The names of the objects, sorted."""
    _view: Callable[[ViewName], View] | None = None

    def __init__(self, examples: Examples, *, route: Route | None = None, preset: str | None = None) -> None:
        """Learn from one or many examples, with no store. One that cannot be used raises `InputError`."""
        context = Context()
        views = cut_views(numbered(examples), context)
        recogniser = Recogniser(choose_route(route, preset))
        enrolled = context.spread(lambda view: recogniser.enrol(view, context), views)
        self._start(recogniser, recogniser.compile(enrolled, context), (view.object for view in views))
        by_name = {ViewName(view.object, view.name): view for view in views}
        self._view = by_name.__getitem__

    @classmethod
    def from_models(
        cls,
        recogniser: Recogniser,
        models: Models,
        objects: Iterable[str],
        view: Callable[[ViewName], View] | None = None,
    ) -> Self:
        """A finder of what is compiled already. `view` fetches one of its views, for `verify`."""
        finder = cls.__new__(cls)
        finder._start(recogniser, models, objects)
        finder._view = view and lru_cache(KEPT_VIEWS)(view)
        return finder

    def find(
        self,
        scene: Source | NamedScene,
        *,
        bgr: bool = False,
        trace: bool = False,
        explain: bool | Depth = False,
        **wishes: Unpack[Wishes],
    ) -> Result:
        """What is in one scene, using all cores.

        One that cannot be read raises `InputError`, as does a file of several pages: give a `Page` of it.
        `explain` gives the result an `explanation`, and a `Depth` in its place says what is drawn for it.
        """
        first, *others = paged([scene])
        search = self._explaining(explain) if explain else self._search
        return search(named(scene) if others else first, bgr, self._context(wishes, trace))

    def find_all(
        self,
        scenes: Iterable[Source | NamedScene],
        *,
        jobs: int | None = None,
        bgr: bool = False,
        trace: bool = False,
        explain: bool | Depth = False,
        **wishes: Unpack[Wishes],
    ) -> Iterator[Result]:
        """A result for each scene or page, in order and as it comes. That of a failed one has an `error`.

        `jobs` scenes are searched at once and share the cores; by default, one for each core.
        """
        if jobs is not None and jobs < 1:
            raise InputError(f"jobs must be 1 or more, not {jobs}")
        context, pages = self._context(wishes, trace), paged(many(scenes))
        each = list(pages) if isinstance(scenes, Sized) else pages
        if explain:
            return self._on_threads(self._explaining(explain), each, bgr, context, jobs)
        return self._search_all(each, bgr, context, jobs)

    def inspect(
        self, scene: Source | NamedScene, *, bgr: bool = False, **wishes: Unpack[Wishes]
    ) -> Inspection:
        """As `find`, with the explanation, a layer for what each stage saw, and each stage's time."""
        inspection = self.find(scene, bgr=bgr, explain=Depth(), **wishes).inspection
        assert inspection is not None
        return inspection

    def verify(self, scene: Scene, priors: Sequence[Detection], **wishes: Unpack[Wishes]) -> Detections:
        """What is at or near these poses, as in the next frame of a video.

        It runs verification alone. A finder that has no views at hand searches all of the scene instead.
        """
        if self._view is None:
            return self.find(scene.pixels, **wishes).detections
        views = [self._view(ViewName(prior.object, prior.view)) for prior in priors]
        hypotheses = tuple(
            Hypothesis(p.object, p.box, p.score, view.key, p.transform @ np.linalg.inv(view.placement))
            for p, view in zip(priors, views, strict=True)
        )
        return self._recogniser.verify(scene, hypotheses, self._models, self._context(wishes, False))

    def identify(self, scene: Scene, **wishes: Unpack[Wishes]) -> Detections:
        """As `find`, with what the negatives have won."""
        context = Context(replace(query_of(wishes), negatives=True))
        return self._search(named(scene.pixels), False, context).detections

    def _context(self, wishes: Wishes, trace: bool) -> Context:
        query = query_of(wishes)
        check_objects(query.objects, self.objects)
        return Context(query, trace={} if trace else None)

    def _search_all(
        self, scenes: Iterable[NamedScene], bgr: bool, context: Context, jobs: int | None
    ) -> Iterator[Result]:
        return self._on_threads(self._search, scenes, bgr, context, jobs)

    def _on_threads(
        self, search: _Search, scenes: Iterable[NamedScene], bgr: bool, context: Context, jobs: int | None
    ) -> Iterator[Result]:
        jobs = jobs or CORES
        if isinstance(scenes, Sized):
            jobs = min(jobs, len(scenes) or 1)
        context = replace(context, threads=-(-CORES // jobs))
        if jobs == 1:
            return (self._attempt(search, scene, bgr, context) for scene in scenes)
        return self._stream(search, scenes, bgr, context, jobs)

    def _start(self, recogniser: Recogniser, models: Models, objects: Iterable[str]) -> None:
        self._recogniser, self._models = recogniser, models
        self.objects = reported(objects)
        # A small scene opens the models and loads kernels, which the first real one would be timed for.
        tiles = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)
        recogniser.detect(Scene(tiles.repeat(8, axis=0).repeat(8, axis=1)), models, Context())

    def _stream(
        self, search: _Search, scenes: Iterable[NamedScene], bgr: bool, context: Context, jobs: int
    ) -> Iterator[Result]:
        abandoned = threading.Event()
        context = replace(context, cancelled=abandoned.is_set)
        pool = ThreadPoolExecutor(jobs, thread_name_prefix="findling-scene")
        pending: deque[tuple[Future[Result], int]] = deque()
        try:
            for scene in scenes:
                pixels = _pixels(scene)
                while pending and pixels + sum(held for _, held in pending) > PIXELS_IN_HAND:
                    yield pending.popleft()[0].result()
                pending.append((pool.submit(self._attempt, search, scene, bgr, context), pixels))
                while pending and (pending[0][0].done() or len(pending) >= LOOK_AHEAD * jobs):
                    yield pending.popleft()[0].result()
            while pending:
                yield pending.popleft()[0].result()
        finally:
            abandoned.set()
            pool.shutdown(wait=False, cancel_futures=True)

    def _attempt(self, search: _Search, scene: NamedScene, bgr: bool, context: Context) -> Result:
        started = time.perf_counter()
        try:
            return search(scene, bgr, context)
        except FindlingError as error:
            reason = str(error)
        except Exception as error:  # A fault that one scene brings out must not cost the others.
            _log.debug("%s failed", scene.label, exc_info=True)
            reason = f"{scene.label}: {error!r}"
        return Result(scene.name, elapsed_ms=ms_since(started), error=reason, page=scene.page)

    def _search(self, scene: NamedScene, bgr: bool, context: Context) -> Result:
        started = time.perf_counter()
        with blaming(scene.label):
            read = read_scene(scene.source, bgr=bgr)
        own = replace(context, trace=None if context.trace is None else {})  # Each scene has its own notes.
        found = self._recogniser.detect(read, self._models, own)
        result = Result(scene.name, *read.size, ms_since(started), found, trace=own.trace)
        return replace(result, source=scene.source, bgr=bgr, page=scene.page)

    def _explaining(self, explain: bool | Depth) -> _Search:
        return partial(self._explain, explain if isinstance(explain, Depth) else Depth(layers=False))

    def _explain(self, depth: Depth, scene: NamedScene, bgr: bool, context: Context) -> Result:
        started = time.perf_counter()
        seen = self._inspect(depth, scene, bgr, context)
        result = Result(scene.name, *seen.size, ms_since(started), seen.detections, inspection=seen)
        return replace(result, source=scene.source, bgr=bgr, page=scene.page)

    def _inspect(self, depth: Depth, scene: NamedScene, bgr: bool, context: Context) -> Inspection:
        from findling.library.inspection.inspector import Inspector

        with blaming(scene.label):
            read = read_scene(scene.source, bgr=bgr)
        return Inspector(self._recogniser, self._models, self.objects, self._view).inspect(
            read, depth, context
        )


def _pixels(scene: NamedScene) -> int:
    try:
        return pixels_of(scene.source)
    except LimitError:
        return 0  # It will be refused unread.


def many(scenes: Iterable[Source | NamedScene]) -> Iterable[Source | NamedScene]:
    """Refuse one scene in place of many: a path or an array would be taken apart."""
    if is_source(scenes) or isinstance(scenes, NamedScene | Page):
        raise InputError("this takes many scenes; for one, use find")
    return scenes


def named(scene: Source | NamedScene) -> NamedScene:
    if isinstance(scene, NamedScene):
        return scene
    file = scene.file if isinstance(scene, Page) else scene
    return NamedScene(os.fspath(file) if isinstance(file, str | os.PathLike) else "scene", scene)


def paged(scenes: Iterable[Source | NamedScene]) -> Iterator[NamedScene]:
    """The scenes, with each PDF or TIFF taken apart into its pages."""
    for name, source in map(named, scenes):
        try:
            pages = pages_of(source)
        except InputError:  # It keeps its place, and reading it will say what is wrong.
            pages = [source]
        yield from (NamedScene(name, page) for page in pages)


def ms_since(started: float) -> float:
    return (time.perf_counter() - started) * 1000
