"""What clients do below the level of a request: offers to upgrade, long headers, pipelining and slow transfers."""

import asyncio
import json
import re
import select
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from http.client import HTTPResponse

import pytest

from polyfitd.api.app import create_app
from tests.support.server import Server

LINE = b'{"points": [[0, 1], [1, 3]], "order": 1}'
H2C = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"
STALL = 0.5
JAVA = """
import java.net.URI;
import java.net.http.*;

class Post {
    public static void main(String[] words) throws Exception {
        var request = HttpRequest.newBuilder(URI.create(words[0])).POST(HttpRequest.BodyPublishers.ofString(words[1]));
        var reply = HttpClient.newHttpClient().send(request.build(), HttpResponse.BodyHandlers.ofString());
        System.out.print(reply.body());
    }
}
"""


@pytest.fixture(scope="module")
def impatient():
    with Server(f"--stall-seconds={STALL}") as server:
        yield server


def connect(server):
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)  # or the system would take a reply whole
    connection.settimeout(20)
    connection.connect(("127.0.0.1", server.port))
    return connection


def post(body=LINE, headers=b"", path=b"/v1/fit", length=None):
    return b"POST %s HTTP/1.1\r\n%sContent-Length: %d\r\n\r\n%s" % (path, headers, length or len(body), body)


def answer(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return response.status, json.loads(response.read())


def exchange(server, request):
    with connect(server) as connection:
        connection.sendall(request)
        return answer(connection)


def trickle(connection):
    """Send a byte at a time, never pausing for as long as a stall, until the server speaks."""
    for _ in range(100):
        if select.select([connection], [], [], STALL / 5)[0]:
            return answer(connection)
        connection.sendall(b"1")
    pytest.fail("The server is still waiting.")


def log_line(server, request_id):
    for _ in range(400):
        if found := re.search(f"request_id={request_id} .*", server.log):
            return found[0]
        time.sleep(0.05)
    pytest.fail("The request has not ended.")


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_curl_may_offer_http2(server):
    command = ["curl", "-s", "--noproxy", "*", "--http2", f"{server.url}/v1/fit", "-d", LINE]
    assert json.loads(subprocess.check_output(command))["coefficients"] == [1, 2]


@pytest.mark.skipif(not shutil.which("javac"), reason="needs a JDK")
def test_javas_default_client_can_post(server, tmp_path):
    (tmp_path / "Post.java").write_text(JAVA)
    command = ["java", tmp_path / "Post.java", f"{server.url}/v1/fit", LINE]
    assert json.loads(subprocess.check_output(command))["coefficients"] == [1, 2]


@pytest.mark.parametrize(
    "sent",
    [
        post(headers=H2C),
        post(LINE.rjust(300_000), H2C),
        b"POST /v1/fit HTTP/1.1\r\n%sTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (H2C, len(LINE), LINE),
        post().replace(b"Length: ", b"Length: " + b"0" * 5000),
        post(headers=b"Cookie: %s\r\n" % (b"a" * 65_000)),
    ],
    ids=["upgrade", "upgrade, long", "upgrade, chunked", "padded length", "long header"],
)
def test_unusual_requests_are_served_and_keep_their_connection(server, sent):
    with connect(server) as connection:
        for cut in 0, 30, sent.index(b"\r\n\r\n") + 4:
            connection.sendall(sent[:cut])
            time.sleep(0.02)
            connection.sendall(sent[cut:])
            assert answer(connection)[1]["coefficients"] == [1, 2]


@pytest.mark.parametrize(
    ("sent", "status", "code"),
    [
        (post(headers=b"Cookie: %s\r\n" % (b"a" * 66_000)), 431, "too_large"),
        (post(headers=b"a: b\r\n" * 2_000_000), 431, "too_large"),
        (post(path=b"/v1/fit?" + b"a" * 100_000), 431, "too_large"),
        (b"POST /v1/fit HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n" + b"a: b\r\n" * 15_000, 431, "too_large"),
        (b"hello\r\n\r\n", 400, "malformed_body"),
        (b"CONNECT / HTTP/1.1\r\n\r\n", 400, "malformed_body"),
    ],
    ids=["one header", "many headers", "URL", "trailers", "not HTTP", "CONNECT"],
)
def test_a_bad_head_gets_a_problem(server, sent, status, code):
    found, problem = exchange(server, sent)
    assert (found, problem["status"], problem["code"]) == (status, status, code)


@pytest.mark.parametrize("earlier_requests", [0, 1])
def test_slow_headers_get_408(impatient, earlier_requests):
    with connect(impatient) as connection:
        for _ in range(earlier_requests):
            connection.sendall(post())
            answer(connection)
        connection.sendall(b"POST /v1/fit HTTP/1.1\r\nCookie: ")
        assert trickle(connection)[0] == 408


def test_a_silent_connection_is_closed_but_a_used_one_may_rest(impatient):
    with connect(impatient) as used:
        used.sendall(post())
        answer(used)
        with connect(impatient) as silent:
            assert silent.recv(1) == b""
        time.sleep(STALL)
        used.sendall(post())
        assert answer(used)[0] == 200


def test_pipelined_requests_are_answered_in_order(server):
    requests = [post(headers=b"X-Request-ID: p%d\r\n%s" % (index, H2C * (index % 2))) for index in range(400)]
    with connect(server) as connection, connection.makefile("rb") as replies:
        connection.sendall(b"".join(requests) + post(headers=b"Connection: close\r\n"))
        text = replies.read()
    assert text.count(b'"coefficients":[1.0,2.0]') == 401
    assert re.findall(rb"x-request-id: p(\d+)", text) == [b"%d" % index for index in range(400)]


def test_pipelining_without_reading_is_held_back_and_ended(impatient):
    requests, sent = post(LINE.ljust(200)) * 1000, 0
    with connect(impatient) as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**16)
        with suppress(ConnectionError):
            while sent < 30_000_000:
                connection.sendall(requests)
                sent += len(requests)
    assert sent < 3_000_000
    assert "Error" not in impatient.log


def test_a_fast_start_does_not_pay_for_a_trickle(impatient):
    with connect(impatient) as connection:
        connection.sendall(post(b" " * 4_000_000, length=5_000_000))
        assert trickle(connection)[0] == 408


def test_stalled_small_uploads_give_way(server):
    size = 2**19
    with ExitStack() as stack:
        stalled = [stack.enter_context(connect(server)) for _ in range(64)]
        for connection in stalled:
            connection.sendall(post(b" " * (size - 1), length=size))
        time.sleep(0.3)
        assert exchange(server, post(LINE.ljust(1000)))[0] == 200
        assert not select.select(stalled, [], [], 0)[0]
        assert exchange(server, post(LINE.ljust(size)))[0] == 200
        (evicted,) = select.select(stalled, [], [], 5)[0]
        assert answer(evicted)[1]["code"] == "overloaded"


def begin_download(server, request_id, points):
    connection = connect(server)
    body = b'{"function": "sine", "n": %d}' % points
    connection.sendall(post(body, b"X-Request-ID: %s\r\n" % request_id.encode(), b"/v1/generate"))
    response = HTTPResponse(connection)
    response.begin()
    connection.close()  # the response keeps the socket open
    return response


@pytest.mark.parametrize(
    ("burst", "rest", "rests"), [(2**16, STALL / 3, 50), (2**22, 3 * STALL, 1)], ids=["steady", "bursts"]
)
def test_a_slow_download_is_served_whole(impatient, burst, rest, rests):
    with begin_download(impatient, f"slow{burst}", 300_000) as response:
        body = b""
        for _ in range(rests):
            body += response.read(burst)
            time.sleep(rest)
        assert len(json.loads(body + response.read())["y"]) == 300_000
    assert "status=200" in log_line(impatient, f"slow{burst}")


def test_a_stalled_download_loses_its_socket_and_is_logged(impatient):
    with begin_download(impatient, "stalled", 300_000) as response:
        assert re.search("status=499 .* code=download_stalled", log_line(impatient, "stalled"))
        with pytest.raises(ConnectionResetError):
            response.read()


def test_an_abandoned_download_is_not_logged_as_a_success(impatient):
    begin_download(impatient, "abandoned", 300_000).close()
    assert "status=499" in log_line(impatient, "abandoned")


def test_asgi_messages_may_leave_out_their_defaults():
    parts, sent = [{"body": LINE, "more_body": True}, {"more_body": True}, {}], []

    async def receive():
        return {"type": "http.request", **parts.pop(0)}

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": "POST", "path": "/v1/fit", "query_string": b"", "headers": []}
    asyncio.run(create_app()(scope, receive, send))
    assert json.loads(sent[1]["body"])["coefficients"] == [1, 2]
