"""A multipart form: one file, and options in its other fields."""

from dataclasses import dataclass, field

from python_multipart import MultipartParser
from python_multipart.multipart import parse_options_header

from polyfitd.formats.limits import ReadLimits
from polyfitd.formats.query import Query
from polyfitd.refusal import Refusal, check_size

_MOST_PARTS, _LONGEST_FIELD, _STEP = 200, 2**16, 2**18
_COMMAND = "curl -F file=@data.csv -F order=2 localhost:8000/v1/fit"


@dataclass
class Upload:
    content: bytes
    name: str
    content_type: str


@dataclass
class _Part:
    headers: bytearray = field(default_factory=bytearray)  # a line of name:value for each
    pieces: list[bytes] = field(default_factory=list)

    def header(self, name: bytes) -> str:
        lines = (line.partition(b":") for line in self.headers.split(b"\n"))
        return next((value.decode("latin-1") for key, _, value in lines if key.lower() == name), "")


def read_form(body: bytes, content_type: str, limits: ReadLimits) -> tuple[Upload, Query]:
    """A browser sends the inputs that were left empty too; they count as not given."""
    uploads, fields = [], []
    for part in _parts(body, content_type, limits):
        names, content = parse_options_header(part.header(b"content-disposition"))[1], b"".join(part.pieces)
        if names.get(b"filename") or (b"filename" in names and content):
            uploads.append(Upload(content, names[b"filename"].decode(errors="replace"), part.header(b"content-type")))
        elif content:
            check_size(len(content), "bytes in a field", _LONGEST_FIELD, "fixed", f"Send a file: {_COMMAND}")
            fields.append((names.get(b"name", b"").decode(errors="replace"), content.decode(errors="replace")))
    if len(uploads) != 1:
        raise Refusal("invalid_request", f"The form holds {len(uploads)} files. Send one: {_COMMAND}")
    return uploads[0], fields


def _parts(body: bytes, content_type: str, limits: ReadLimits) -> list[_Part]:
    parts: list[_Part] = []
    ends: list[bool] = []

    def begin() -> None:
        parts.append(_Part())
        check_size(len(parts), "parts of a form", _MOST_PARTS, "fixed", "Send one file and its options.")

    try:
        parser = MultipartParser(
            parse_options_header(content_type)[1][b"boundary"],
            {
                "on_part_begin": begin,
                "on_header_field": lambda data, start, end: parts[-1].headers.extend(data[start:end]),
                "on_header_value": lambda data, start, end: parts[-1].headers.extend(
                    b":" * (b":" not in parts[-1].headers.rpartition(b"\n")[2]) + data[start:end]
                ),
                "on_header_end": lambda: parts[-1].headers.extend(b"\n"),
                "on_part_data": lambda data, start, end: parts[-1].pieces.append(data[start:end]),
                "on_end": lambda: ends.append(True),
            },
        )
        for start in range(0, len(body), _STEP):
            limits.deadline.check()
            parser.write(body[start : start + _STEP])
    except Refusal:
        raise
    except (KeyError, ValueError):
        ends.clear()
    if not ends:
        raise Refusal(
            "malformed_body",
            f"The body is not one whole form with the boundary of its Content-Type. Let curl set both: {_COMMAND}",
        )
    return parts
