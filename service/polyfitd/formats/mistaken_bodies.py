"""Bodies that people send by mistake, and the command that works."""

TABLE_COMMAND = "curl -H 'Content-Type: text/csv' --data-binary @data.csv 'localhost:8000/v1/fit?order=2'"

_WORKBOOK = f"The body is a workbook or a zip archive. Save the sheet as CSV, and send that: {TABLE_COMMAND}"
_ARROW = "Content-Type: application/vnd.apache.arrow.stream"
_SIGNATURES = {
    b"PK\x03\x04": _WORKBOOK,
    b"\xd0\xcf\x11\xe0": _WORKBOOK,
    b"\x1f\x8b": "The body is compressed. Add -H 'Content-Encoding: gzip'.",
    b"\xff\xff\xff\xff": f"The body is an Arrow stream. Send it with {_ARROW}.",
    b"ARROW1": f"The body is an Arrow file. Write it as an Arrow stream, and send it with {_ARROW}.",
    b"PAR1\x15": f"The body is Parquet. Write it as an Arrow stream, and send it with {_ARROW}.",
}


def other_format(body: bytes) -> str | None:
    return next((advice for signature, advice in _SIGNATURES.items() if body.startswith(signature)), None)
