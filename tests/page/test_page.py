"""The page at `/`, in a real browser."""

import json
import os
import subprocess

import pytest
import xlsxwriter
from playwright.sync_api import expect

from tests.support.server import Server

PARABOLA = "t\tup\tdown\n" + "".join(f"{t}\t{1 + 2 * t + 3 * t * t}\t{5 - t}\n" for t in range(8))
MARKUP = "<img src=x onerror=alert(1)> it's $HOME; \\n 5%"


def settled(tab):
    tab.wait_for_selector("body[aria-busy=false]")
    return tab


@pytest.fixture
def page(tab, server):
    tab.goto(server.url)
    return settled(tab)


def paste(page, text):
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.focus("#cells")
    page.keyboard.press("ControlOrMeta+V")


def drop(page, path):
    transfer = page.evaluate_handle(
        """([name, bytes]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], name));
            return transfer;
        }""",
        [path.name, list(path.read_bytes())],
    )
    page.dispatch_event("main", "drop", {"dataTransfer": transfer})


def expect_equation(page, text):
    expect(settled(page).locator("#equation")).to_have_text(text)


def copied(page, button):
    settled(page).click(button)
    expect(page.locator("#taken")).to_have_text("Copied.")
    return page.evaluate("navigator.clipboard.readText()")


def run(line, folder=None, **variables):
    environment = {"PATH": os.environ["PATH"], **variables}
    return json.loads(subprocess.run(line, shell=True, cwd=folder, env=environment, capture_output=True).stdout)


def test_it_opens_on_the_sine_and_offers_two_more_examples(page, client):
    fit = client.post("/v1/fit?order=3", content=page.input_value("#cells"), headers={"content-type": "text/csv"})
    shown = page.locator("#coefficients td:nth-child(2)").all_inner_texts()
    assert [float(text.replace("\N{MINUS SIGN}", "-")) for text in shown] == pytest.approx(
        fit.json()["coefficients"], rel=1e-5
    )
    expect(page.locator("#picture")).not_to_have_js_property("naturalWidth", 0)
    page.click("[data-example=descent]")
    expect(settled(page).locator("#statistics")).to_contain_text("ConvergedYes")
    page.click("[data-example=calibration]")
    expect(settled(page).locator("#found-x b")).to_contain_text("x = 4.377")  # by the quadratic formula


def test_pasted_cells_offer_their_columns_and_values_are_read_off(page):
    paste(page, PARABOLA)
    expect_equation(page, "y = 1 + 2 x + 3 x²")
    assert page.locator("#y option").all_inner_texts() == ["t", "up", "down"]
    page.fill("#given-y", "17")
    page.fill("#given-x", "3")
    expect(page.locator("#found-x b")).to_have_text("x = 2")
    expect(page.locator("#found-y b")).to_have_text("y = 34")
    page.select_option("#y", "down")
    expect_equation(page, "y = 5 \N{MINUS SIGN} 1 x")
    expect(page.locator("#found-y b")).to_have_text("y = 2")


def test_too_few_points_to_choose_an_order_get_a_line(page):
    paste(page, "1,3\n2,5\n4,9")
    expect_equation(page, "y = 1 + 2 x")
    expect(page.locator("#warnings")).to_contain_text("too few points")


def test_the_equation_keeps_the_digits_that_cancel(page):
    paste(page, "".join(f"{2000 + t},{t**3 / 7}\n" for t in range(9)))
    shown = settled(page).locator("#coefficients td:nth-child(2)").all_inner_texts()
    value = sum(float(text.replace("\N{MINUS SIGN}", "-")) * 2007**power for power, text in enumerate(shown))
    assert value == pytest.approx(49, abs=0.02)


def test_dates_are_read_and_a_column_of_text_is_passed_over(page):
    paste(page, "day,site,level\n" + "".join(f"2024-03-0{day},north,{2 * day}\n" for day in range(1, 8)))
    expect_equation(page, "y = 2 + 2 t")
    expect(page.locator("#variable")).to_contain_text("t = days since 2024-03-01")
    expect(page.locator("#passed-over")).to_contain_text("'north' is not a number")
    page.fill("#given-y", "9")
    expect(page.locator("#found-x b")).to_contain_text("2024-03-04 12:00")


@pytest.mark.parametrize(
    ("cells", "advice", "equation"),
    [
        ("day,y\n" + "".join(f"0{d}/02/2024,{2 * d}\n" for d in range(1, 7)), "date_format=%d/%m/%Y", "y = 2 + 2 t"),
        ("x\ty\n" + "".join(f"{x}\t{2 * x},125\n" for x in range(1, 7)), "decimal=,", "y = 0.125 + 2 x"),
    ],
)
def test_the_advice_of_a_refusal_is_a_button(page, cells, advice, equation):
    paste(page, cells)
    page.get_by_role("button", name=advice).click(timeout=5000)
    expect_equation(page, equation)


def test_a_dropped_workbook_is_fitted_and_named_in_the_curl_line(page, tmp_path):
    path = tmp_path / 'Ann\'s "run"; 1,2.xlsx'
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([("load", "stretch", "run"), *((x, 4 + 3 * x, 1) for x in range(6))]):
            sheet.write_row(row, 0, cells)
    drop(page, path)
    expect_equation(page, "y = 4 + 3 x")
    assert run(copied(page, "#copy-curl"), tmp_path)["coefficients"] == [4, 3]


def test_markup_stays_text_on_the_page_and_in_the_curl_line(page):
    paste(page, PARABOLA.replace("up", MARKUP))
    expect(settled(page).locator("#y option:checked")).to_have_text(MARKUP)
    reply = run(copied(page, "#copy-curl"))
    assert (reply["columns"]["y"], reply["coefficients"]) == (MARKUP, [1, 2, 3])
    page.fill("#cells", "x,y\n1,2\n2,<b>3</b>\n3,4\n4,5\n5,6")
    expect(settled(page).locator("#refusal")).to_contain_text("<b>3</b>")
    expect(page.locator("#answer")).to_be_hidden()
    expect(page.locator("#picture")).to_be_hidden()


def test_a_late_reply_never_replaces_a_newer_one(page):
    held = []
    page.route("**/v1/fit", lambda route: held.append(route), times=1)
    with page.expect_request("**/v1/fit"):
        page.fill("#order", "1")
    page.fill("#order", "2")
    expect(settled(page).locator("#coefficients tr")).to_have_count(3)
    held[0].continue_()
    page.wait_for_timeout(700)
    assert page.locator("#coefficients tr").count() == 3
    assert page.inner_text("#refusal") == ""


def test_options_that_do_not_combine_give_way(page):
    page.check("#auto")
    for control, value in ("#loss", "huber"), ("#method", "gradient_descent"), ("#loss", "quantile"):
        settled(page).select_option(control, value)
        assert settled(page).inner_text("#refusal") == ""
        assert page.input_value(control) == value
        assert page.inner_text("#adjusted")
    page.check("#auto")
    assert settled(page).inner_text("#refusal") == ""


def test_the_formula_and_the_downloads_are_those_of_the_fit(page, client):
    paste(page, PARABOLA)
    assert eval(copied(page, "#copy-formula"), {"x": 3}) == pytest.approx(34)
    saved = {}
    for name in "PNG", "CSV", "Model":
        with page.expect_download() as download:
            page.get_by_role("button", name=name).click()
        saved[name] = download.value.path().read_bytes()
    assert saved["PNG"].startswith(b"\x89PNG")
    assert saved["CSV"].count(b"\npoint,") == 8
    reply = client.post("/v1/evaluate", json={"model": json.loads(saved["Model"]), "x": [3]})
    assert reply.json()["y"] == pytest.approx([34])


def test_the_keyboard_reaches_every_control(page):
    controls = page.locator("a, button, input, select, textarea, summary").filter(visible=True)
    unreached = set(controls.evaluate_all("all => all.map(each => each.outerHTML)"))
    for _ in range(len(unreached) + 2):
        page.keyboard.press("Tab")
        unreached.discard(page.evaluate("document.activeElement.outerHTML"))
    assert not unreached
    page.press("#order", "ArrowRight")
    expect(page.locator("#coefficients tr")).to_have_count(5)


def test_a_phone_does_not_scroll_sideways(page):
    page.set_viewport_size({"width": 340, "height": 700})
    paste(page, "x," + "long" * 40 + "\n" + "".join(f"{1e6 + t},{t**4 / 7}\n" for t in range(9)))
    expect(settled(page).locator("#answer")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    scale = page.locator("#picture").evaluate("image => image.decode().then(() => image.width / image.naturalWidth)")
    assert scale > 0.7  # so that its text can be read


def test_a_refusal_to_choose_lists_every_column(client):
    table = ",".join(f"c{n}" for n in range(1, 41)) + "\n" + ("1," * 39 + "2\n") * 3
    problem = client.post("/v1/fit?y=*", content=table, headers={"content-type": "text/csv"}).json()
    assert problem["columns"] == [{"position": n, "name": f"c{n}"} for n in range(1, 41)]


def test_the_policy_allows_no_inline_code_and_no_other_host(client):
    policy = dict(rule.split(" ", 1) for rule in client.get("/").headers["content-security-policy"].split("; "))
    assert policy["default-src"] == "'none'"
    assert set(" ".join(policy.values()).split()) == {"'none'", "'self'", "blob:", "'script'"}


def test_it_works_behind_a_prefix_and_with_a_key(tab):
    with Server("--root-path", "/tools/fit", "--api-key", "s3cret") as server:
        paths = []
        tab.on("request", lambda request: paths.append(request.url.removeprefix(server.url)))
        tab.goto(f"{server.url}/tools/fit")
        for key, said in ("wrong", "That API key is wrong."), ("s3cret", ""):
            expect(settled(tab).locator("#key")).to_be_focused()
            tab.fill("#key", key)
            tab.keyboard.press("Enter")
            expect(settled(tab).locator("#refusal")).to_have_text(said)
        line = copied(tab, "#copy-curl")
        assert "s3cret" not in line
        assert run(line, POLYFITD_API_KEY="s3cret")["order"] == 3
        assert all(path.startswith(("/tools/fit", "blob:")) for path in paths)
        assert tab.get_attribute("nav a", "href") == "/tools/fit/docs"
