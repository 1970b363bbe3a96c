"""One request from bytes to bytes: read, validate, compute, write. It runs on whichever thread admission picks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from polyfitd.api.routes import Route
from polyfitd.formats import compression, media
from polyfitd.formats.charset import as_utf8
from polyfitd.formats.json.reader import read_json
from polyfitd.formats.json.writer import write_json
from polyfitd.formats.query import Query, require_no_options
from polyfitd.numerics.arrays import ExtremeValues
from polyfitd.operations.budget import SECONDS_PER_BYTE, Budget
from polyfitd.operations.report import Report
from polyfitd.schemas.answers import Notice
from polyfitd.schemas.base import Schema, validate
from polyfitd.schemas.fit import BatchRequest

_LIBRARY_WORK = 0.02  # tables and pictures load a library on first use, which the event loop must not wait for


@dataclass(slots=True)
class Reply:
    pieces: list[bytes]
    media_type: str
    headers: dict[str, str] = field(default_factory=dict)


class Job:
    """Making one checks the headers, before any of the body is read."""

    def __init__(self, route: Route, headers: Mapping[str, str], query: Query) -> None:
        self._route, self._query = route, query
        content_type = headers.get("content-type", "")
        self._body_format = media.body_format(content_type, route.takes_tables)
        self._charset = None if self._body_format == "arrow" else media.body_charset(content_type)
        self._is_compressed = compression.is_compressed(headers.get("content-encoding", ""))
        self._reply_format = media.reply_format(dict(query).get("format"), headers.get("accept", ""), route.formats)
        self.body = b""
        self._request: Schema | None = None
        self._columns: dict[str, str | int] = {}
        self._table_warnings: list[Notice] = []

    @property
    def least_work(self) -> float:
        uses_library = self._is_compressed or not self._body_format == self._reply_format == "json"
        return len(self.body) * SECONDS_PER_BYTE + uses_library * _LIBRARY_WORK

    def run(self, budget: Budget) -> Reply:
        """If the budget moves the job to another thread, it is run again, and keeps what it has read."""
        with ExtremeValues():
            if self._request is None:
                self._request = validate(self._route.adapter, self._read(budget))
                self.body = b""
            return self._write(self._route.operation(self._request, budget), budget)

    def _read(self, budget: Budget) -> object:
        body = compression.decompress(self.body, budget) if self._is_compressed else self.body
        if self._body_format == "json":
            data = read_json(
                body if self._charset in (None, "utf-8") else as_utf8(body, self._charset, "malformed_body"), budget
            )
            require_no_options(self._query, self._route.takes_tables)
            return data
        from polyfitd.formats.table.request import read_table

        is_batch = self._route.request is BatchRequest
        data, self._columns, self._table_warnings = read_table(
            body, self._body_format, self._charset, self._query, is_batch, budget
        )
        return data

    def _write(self, outcome: Any, budget: Budget) -> Reply:
        is_fit, name, deadline = isinstance(outcome, Report), self._reply_format, budget.deadline
        reply = outcome.reply if is_fit else outcome
        if self._columns:
            reply["columns"] = self._columns
            reply["warnings"] = reply.get("warnings", []) + self._table_warnings
        if name == "json":
            return Reply(write_json(reply, budget.reply_values, deadline), media.REPLY_TYPES[name])
        if name == "csv":
            from polyfitd.formats.csv_writer import fit_csv, generated_csv

            pieces = fit_csv(outcome, deadline) if is_fit else generated_csv(reply, deadline)
        else:
            from polyfitd.formats.picture import fit_picture, generated_picture

            pieces = fit_picture(outcome, name, deadline) if is_fit else generated_picture(reply, name, deadline)
        codes = dict.fromkeys(warning.code for warning in reply.get("warnings", ()))
        return Reply(pieces, media.REPLY_TYPES[name], {"polyfitd-warnings": ", ".join(codes)} if codes else {})
