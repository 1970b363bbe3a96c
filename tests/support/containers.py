"""Tables in each container, and small ones that expand past the default limits."""

import io
import json
import struct
import zipfile

import httpx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
PARQUET = "application/vnd.apache.parquet"
ARROW_FILE = "application/vnd.apache.arrow.file"
JSON_LINES = "application/x-ndjson"


def workbook(**sheets):
    """Each sheet is a list of rows. A cell may be (value, number format)."""
    with xlsxwriter.Workbook(body := io.BytesIO()) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for r, row in enumerate(rows):
                for c, cell in enumerate(row):
                    styled = (cell[0], book.add_format({"num_format": cell[1]})) if isinstance(cell, tuple) else (cell,)
                    sheet.write(r, c, *styled)
    return body.getvalue()


def parquet(columns, **options):
    pq.write_table(pa.table(columns), body := io.BytesIO(), **options)
    return body.getvalue()


def arrow_file(columns, compression="lz4"):
    table, options = pa.table(columns), pa.ipc.IpcWriteOptions(compression=compression)
    with pa.ipc.new_file(body := io.BytesIO(), table.schema, options=options) as writer:
        writer.write_table(table)
    return body.getvalue()


def records(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def form(content, name="data", content_type="application/octet-stream", **fields):
    """The body, and its Content-Type."""
    request = httpx.Request("POST", "http://localhost", data=fields, files={"file": (name, content, content_type)})
    return request.read(), request.headers["content-type"]


# For each container: its media type, and how to write columns of lists in it.
WRITERS = {
    "workbook": (WORKBOOK, lambda columns: workbook(Data=[list(columns), *zip(*columns.values(), strict=True)])),
    "Parquet": (PARQUET, parquet),
    "Arrow file": (ARROW_FILE, arrow_file),
    "JSON lines": (JSON_LINES, lambda columns: "\n".join(map(json.dumps, records(columns))).encode()),
    "JSON records": ("application/json", lambda columns: json.dumps(records(columns)).encode()),
}


def edited(body, old, new):
    """A workbook with some of its XML replaced."""
    with (
        zipfile.ZipFile(io.BytesIO(body)) as source,
        zipfile.ZipFile(result := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
    ):
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return result.getvalue()


def expanding(scale=1.0):
    """(name, body, media type): each is past the default limits times `scale`."""
    zeros, rows = np.zeros(int(6e6 * scale), np.int8), int(1e5 * scale)
    yield "Parquet, many rows", parquet({"x": zeros, "y": zeros}), PARQUET
    long_cell = {"x": ["1" * int(2e8 * scale)], "y": [1]}
    yield "Parquet, a long cell", parquet(long_cell, compression="zstd", write_statistics=False), PARQUET
    shared = {"x": pa.DictionaryArray.from_arrays(zeros[:rows], ["1" * 10**5]), "y": zeros[:rows]}
    yield "Parquet, a long string in a dictionary", parquet(shared), PARQUET
    yield "Parquet, the same with no Arrow types", parquet(shared, store_schema=False), PARQUET
    yield "Arrow file, a long string in a dictionary", arrow_file(shared), ARROW_FILE
    prefixes = {"use_dictionary": False, "column_encoding": {"x": "DELTA_BYTE_ARRAY"}}
    yield (
        "Parquet, shared prefixes",
        parquet({"x": ["1" * 10**4] * (rows // 5), "y": zeros[: rows // 5]}, **prefixes),
        PARQUET,
    )
    small = workbook(Data=[["x", "y"], [1, 2], [3, 4]])
    yield "Workbook, cells far apart", edited(small, b'r="B3"', b'r="ALL1048576"'), WORKBOOK
    padded = edited(small, b"<sheetData>", b"<sheetData>" + b" " * int(3e8 * scale))
    yield "Workbook, a large part", padded, WORKBOOK
    size = max(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(padded)).infolist())
    yield "Workbook, false zip sizes", padded.replace(struct.pack("<I", size), struct.pack("<I", 500)), WORKBOOK
    yield "Workbook, a long shared string", workbook(Data=[["a" * 30_000, 1]] * rows), WORKBOOK
    loose = b"<row>" + b"<c><v>1</v></c>" * 1500 + b"</row>" + b"<row><c><v>1</v></c></row>" * rows
    yield "Workbook, cells with no places", edited(small, b"</sheetData>", loose + b"</sheetData>"), WORKBOOK
