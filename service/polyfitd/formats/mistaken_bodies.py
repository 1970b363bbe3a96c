"""Bodies that people send by mistake, and the command that works."""

from polyfitd.formats.recognition import CONTAINERS, GZIP, OLD_WORKBOOK

TABLE_COMMAND = "curl -H 'Content-Type: text/csv' --data-binary @data.csv 'localhost:8000/v1/fit?order=2'"

_SIGNATURES = {
    OLD_WORKBOOK: "The body is an .xls workbook, or one with a password. Save it as .xlsx or CSV, with no password.",
    GZIP: "The body is compressed. Add -H 'Content-Encoding: gzip'.",
} | {
    signature: f"The body is {name}. Send it with --data-binary and Content-Type: {media_type}"
    for name, media_type, signature in CONTAINERS.values()
}


def other_format(body: bytes) -> str | None:
    return next((advice for signature, advice in _SIGNATURES.items() if body.startswith(signature)), None)
