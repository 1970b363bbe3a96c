"""One request from bytes to bytes, in two steps: read it, then answer it. Admission picks the thread for each."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from polyfitd.api.limits import Demand
from polyfitd.api.routes import Route
from polyfitd.deadline import Deadline
from polyfitd.fitting.dataset import Dataset
from polyfitd.fitting.fit import Fit
from polyfitd.fitting.fits import Fits
from polyfitd.fitting.generator import make_points
from polyfitd.fitting.library import fit_each, fit_generated
from polyfitd.fitting.polynomial import Polynomial
from polyfitd.fitting.results import refuse_unshown_options
from polyfitd.fitting.summary import Summary, summarise
from polyfitd.formats import compression, media
from polyfitd.formats.charset import as_utf8
from polyfitd.formats.json.reader import read_json
from polyfitd.formats.json.request import read_request
from polyfitd.formats.json.writer import write_json
from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.query import Query, picture_width, require_no_options
from polyfitd.formats.recognition import CONTAINERS, GZIP, recognise
from polyfitd.numerics.arrays import ExtremeValues
from polyfitd.refusal import Refusal
from polyfitd.schemas.answers import Notice
from polyfitd.schemas.base import Schema
from polyfitd.schemas.evaluation import DEFAULT_CONFIDENCE, EvaluateRequest, InvertRequest
from polyfitd.schemas.fit import BatchRequest, FitRequest, SummaryRequest
from polyfitd.schemas.generator import GeneratorSpec
from polyfitd.schemas.part import Part
from polyfitd.schemas.replies import BatchReply
from polyfitd.settings import Settings

_SECONDS_TO_READ_A_BYTE = 1e-8
_SMALL_TABLE_BYTES = 2**13
_JSON_LIST = re.compile(rb"(?:\xef\xbb\xbf)?\s*+\[")
_LIBRARY_WORK = 0.02  # tables and pictures load a library on first use, which the event loop must not wait for


@dataclass(slots=True)
class Reply:
    pieces: list[bytes]
    media_type: str
    headers: dict[str, str] = field(default_factory=dict)
    failed_series: Mapping[str, int] | None = None  # of a batch, by code


class Job:
    """Making one checks the headers. Then set `body`, and call `read` and `answer`, each once.

    `reading_work` and `work` estimate the seconds of those two steps, and `least_work` is `work` if every iteration
    settles at once. `read` sets those two, and `points`.
    """

    _can_read_tables = False  # with no import: one has been read

    def __init__(self, route: Route, headers: Mapping[str, str], query: Query, settings: Settings) -> None:
        self._route, self._query, self._settings = route, query, settings
        self._content_type = content_type = headers.get("content-type", "")
        self._body_format = media.body_format(content_type, route.takes_tables)
        self._charset = None if self._body_format in CONTAINERS else media.body_charset(content_type)
        self._is_compressed = compression.is_compressed(headers.get("content-encoding", ""))
        self._reply_format = media.reply_format(dict(query).get("format"), headers.get("accept", ""), route.formats)
        self.body, self.work, self.least_work, self.points = b"", 0.0, 0.0, 0

    @property
    def reading_work(self) -> float:
        if self._is_compressed:
            return compression.declared_size(self.body) * _SECONDS_TO_READ_A_BYTE + _LIBRARY_WORK
        needs_thread = self._is_table(self.body) and not self._is_small_plain_table()
        return len(self.body) * _SECONDS_TO_READ_A_BYTE + needs_thread * _LIBRARY_WORK

    def _is_table(self, body: bytes) -> bool:
        return self._body_format != "json" or (self._route.takes_tables and _JSON_LIST.match(body) is not None)

    def _is_small_plain_table(self) -> bool:
        """Arrow may unpack to much more, and other text than ASCII may need a library to tell its encoding."""
        if len(self.body) > _SMALL_TABLE_BYTES or not Job._can_read_tables:
            return False
        if self._body_format != "arrow":
            return self._body_format in ("text", "records", "json") and self.body.isascii()
        from polyfitd.formats.table.arrow_messages import decoded_size

        return decoded_size(self.body) <= _SMALL_TABLE_BYTES

    def read(self, deadline: Deadline) -> None:
        """Refuses a request that is invalid or past a limit."""
        settings = self._settings
        limits = ReadLimits(
            deadline, settings.max_body_bytes, settings.max_points, settings.max_samples, settings.max_series
        )
        body, self.body = compression.decompress(self.body, limits) if self._is_compressed else self.body, b""
        if self._body_format == "form":
            body = self._open_form(body, limits)
        self._width = picture_width(self._query, self._reply_format) if self._query else None
        if self._width:
            self._query = [option for option in self._query if option[0] != "width"]
        if self._wants_results and self._is_table(body):
            limits.max_series, limits.series_setting = settings.max_table_series, "max_table_series"
        self._request, self._datasets = self._parse(body, limits)
        if isinstance(self._request, FitRequest):
            refuse_unshown_options(self._request, self._reply_format)
        self._demand = Demand(self._request, self._datasets, settings, self._wants_results)
        self.points = self._demand.points
        self.least_work = self._demand.seconds + (self._reply_format != "json") * _LIBRARY_WORK
        self.work = self.least_work + self._demand.iterating_seconds

    def answer(self, deadline: Deadline) -> Reply:
        if self._wants_results:
            return self._tabulate(deadline)
        with ExtremeValues():
            return self._write(*self._compute(deadline), deadline)

    @property
    def _wants_results(self) -> bool:
        """Whether the reply is a table of results."""
        return self._route.request is BatchRequest and self._reply_format != "json"

    def _tabulate(self, deadline: Deadline) -> Reply:
        from polyfitd.formats.results import fits_of_all, results_frame, write_results

        assert isinstance(self._request, BatchRequest)
        headers = _warning_header(notice for dataset in self._datasets for notice in dataset.warnings)
        frame = results_frame(fits_of_all(self._datasets, self._request, deadline))
        self._datasets = []  # room for the reply
        reply = Reply(
            write_results(frame, self._reply_format, deadline), media.REPLY_TYPES[self._reply_format], headers
        )
        reply.failed_series = dict(frame["error"].drop_nulls().value_counts().rows())
        return reply

    def _open_form(self, body: bytes, limits: ReadLimits) -> bytes:
        """The form's file becomes the body, and its fields join the query."""
        from polyfitd.formats.form import read_form

        upload, fields = read_form(body, self._content_type, limits)
        content = compression.decompress(upload.content, limits) if upload.content.startswith(GZIP) else upload.content
        self._body_format = recognise(content, upload.name, media.bare_type(upload.content_type))
        self._charset = None if self._body_format in CONTAINERS else media.body_charset(upload.content_type)
        self._query = [*self._query, *fields]
        if asked := dict(fields).get("format"):
            self._reply_format = media.reply_format(asked, "", self._route.formats)
        return content

    def _parse(self, body: bytes, limits: ReadLimits) -> tuple[Schema, list[Dataset]]:
        if not self._is_table(body):
            if self._charset not in (None, "utf-8"):
                body = as_utf8(body, self._charset, "malformed_body")
            data, long_lists = read_json(body, limits)
            require_no_options(self._query, self._route.takes_tables)
            return read_request(self._route.request, data, long_lists, limits)
        from polyfitd.formats.table.request import read_table

        kind = "records" if self._body_format == "json" else self._body_format
        with ExtremeValues():
            options, dataset = read_table(body, kind, self._charset, self._query, self._route.request, limits)
        Job._can_read_tables = True
        return options, [dataset]

    def _compute(self, deadline: Deadline) -> tuple[Part, Fit | None]:
        """The reply, and for a fit the Fit that tables and pictures draw on."""
        request, add_solutions = self._request, self._demand.add_solutions
        if isinstance(request, FitRequest):
            if request.generator:
                return fit_generated(request.generator, request, deadline, add_solutions)
            if not request.summaries:
                fit = Fit(Fits(self._datasets[0], request, deadline), 0, None, add_solutions)
            elif self._reply_format in ("json", "csv"):
                whole = Summary.of(request.summaries, self._datasets, request, deadline)
                fit = whole.fit_with(request, deadline, add_solutions)
            else:
                raise Refusal("not_acceptable", "A picture needs the points, not `summaries`. Ask for JSON or CSV.")
            return fit.reply(), fit
        if isinstance(request, SummaryRequest):
            return summarise(request, self._datasets, deadline), None
        if isinstance(request, BatchRequest):
            return fit_each(self._datasets, request, deadline, add_solutions), None
        if isinstance(request, EvaluateRequest):
            return Polynomial.of(request).evaluate(request, DEFAULT_CONFIDENCE, deadline), None
        if isinstance(request, InvertRequest):
            return Polynomial.of(request).invert(request, DEFAULT_CONFIDENCE, deadline, "", add_solutions), None
        assert isinstance(request, GeneratorSpec)
        return make_points(request, deadline)[0], None

    def _write(self, reply: Any, fit: Fit | None, deadline: Deadline) -> Reply:
        name = self._reply_format
        if name == "json":
            written = Reply(write_json(reply, self._demand.reply_values, deadline), media.REPLY_TYPES[name])
            if isinstance(reply, BatchReply):
                written.failed_series = Counter(result.error["code"] for result in reply.results if result.error)
            return written
        if name == "csv":
            from polyfitd.formats.csv_writer import fit_csv, generated_csv

            pieces = fit_csv(fit, reply, deadline) if fit else generated_csv(reply, deadline)
        else:
            from polyfitd.formats.picture import fit_picture, generated_picture

            draw = partial(fit_picture, fit) if fit else generated_picture
            pieces = draw(reply, name, deadline, self._width)
        return Reply(pieces, media.REPLY_TYPES[name], _warning_header(reply.warnings if fit else ()))


def _warning_header(notices: Iterable[Notice]) -> dict[str, str]:
    codes = dict.fromkeys(notice.code for notice in notices)
    return {"polyfitd-warnings": ", ".join(codes)} if codes else {}
