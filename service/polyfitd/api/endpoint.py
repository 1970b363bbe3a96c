"""Serve a route. FastAPI's own body handling would parse on the event loop and echo bad input."""

from urllib.parse import parse_qsl

from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from polyfitd.api.admission import Admission
from polyfitd.api.job import Job
from polyfitd.api.routes import Route
from polyfitd.api.transfer import Transfer
from polyfitd.deadline import Deadline


class Endpoint:
    def __init__(self, route: Route, admission: Admission) -> None:
        self._route, self._admission = route, admission

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        if len(headers) < len(scope["headers"]):  # several Accept lines mean one list
            headers["accept"] = ",".join(filter(None, Headers(scope=scope).getlist("accept")))
        length = int(headers.get("content-length", "").lstrip("0") or 0)  # int() refuses thousands of digits
        query = (
            parse_qsl(scope["query_string"].decode(errors="replace"), keep_blank_values=True)
            if scope["query_string"]
            else []
        )
        job = Job(self._route, headers, query, self._admission.settings)
        transfer = Transfer(self._admission.buffers, self._admission.settings)
        try:
            job.body = await transfer.receive_body(receive, length, "is_received" in scope["state"])
            reply = await self._admission.run(job, Deadline(self._admission.settings.max_seconds), receive)
            points = job.points
            del job
            await transfer.send_reply(send, reply)
            scope["state"]["points"] = points
        finally:
            transfer.release()
