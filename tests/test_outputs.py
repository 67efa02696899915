"""JSON, CSV, LaTeX, Markdown, the terminal and the page in a real browser. Names stay text."""

import csv
import json
import re
from pathlib import Path

import pytest

import roadtag

NAMES = ["=1+1", "<script>alert(1)</script>", "[b]_a&b%#$\\input{x}|\x1b[2J é"]
CITY = "@<img src=x onerror=alert(2)>"
STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def results():
    def flawed(agent, memory, random):
        if memory.team == "blue" and memory.step == 3 and random.random() < 0.1:
            raise ValueError("</pre><script>alert(3)</script>")
        return agent.node

    city = roadtag.RoadMap.from_networkx(roadtag.grid_map(9).to_networkx(), name=CITY)
    policies = dict(zip(NAMES, ["astar", "potential", flawed], strict=True))
    settings = {"games": 8, "max_cycles": 40, "arc_map": {"range": float("inf")}}
    return roadtag.evaluate(policies, ["ctf", "ctf-open"], maps=[city, "kotka"], **settings)


def saved(results, folder, name):
    results.save(folder / name)
    return (folder / name).read_text(encoding="utf-8")


def test_json_is_strict_and_loads_back_whole(results, tmp_path, monkeypatch):
    monkeypatch.chdir(here := Path(__file__).parent)  # A saved traceback's paths start from here.
    values = json.loads(saved(results, tmp_path, "r.json"), parse_constant=pytest.fail)
    assert (values["version"], values["versions"]["roadtag"]) == (2, roadtag.__version__)
    assert values["hashes"]["maps"]["kotka"] == roadtag.load_map("kotka").digest
    assert len(set(values["hashes"]["policies"].values())) == 3
    loaded = roadtag.Results.load(tmp_path / "r.json")
    shown = str(results).replace(f"{here}/", "")
    assert (loaded, loaded.about, str(loaded)) == (results, results.about, shown)
    traceback = results.forfeits[0].forfeit.traceback
    assert loaded.forfeits[0].forfeit.traceback == traceback.replace(f"{here}/", "")


def test_results_of_format_1_open():
    results = roadtag.Results.load(STORED / "results-1.json")
    assert (results.policies, len(results.games)) == (("astar", "flawed"), 4)
    assert results.forfeits[0].forfeit.reason == "error"
    assert results.summary("astar")[:3] == (2, 0, 0)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: "[1]", "not roadtag's results"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "format 3.*Upgrade"),
        (lambda text: re.sub(r'\n  \{"scenario".*', "", text, count=1), "once from each side"),
        (lambda text: text.replace('"layout": 0', '"layout": "first"'), "layout"),
        (lambda text: text.replace('"layout": 0', '"layout": 99999999999'), "starts"),
    ],
)
def test_a_spoilt_file_is_named(results, tmp_path, spoil, message):
    (tmp_path / "bad.json").write_text(spoil(saved(results, tmp_path, "r.json")))
    with pytest.raises(roadtag.ResultsError, match=rf"(?s)bad\.json.*{message}"):
        roadtag.Results.load(tmp_path / "bad.json")


def test_csv_has_a_row_a_game_and_no_formula(results, tmp_path):
    rows = list(csv.DictReader(saved(results, tmp_path, "g.csv").splitlines()))
    assert len(rows) == len(results.games) == 96
    assert {row["red"] for row in rows} == {"'=1+1", *NAMES[1:]}
    assert {row["map"] for row in rows} == {f"'{CITY}", "kotka"}
    for row, game in zip(rows, results.games, strict=True):
        assert (int(row["seed"]), row["winner"]) == (game.seed, game.winner or "draw")
        assert row["blue_points"] == str(game.blue_totals.get("points", ""))
        assert row["forfeited_by"] == ("blue" if game.forfeit else "")


def test_latex_has_no_command_from_a_name_and_even_rows(results, tmp_path):
    text = saved(results, tmp_path, "t.tex")
    ours = "usepackage begin end centering caption toprule midrule bottomrule mu"
    ours += " small setlength tabcolsep"
    commands = set(re.findall(r"\\([a-zA-Z]+)", text))
    assert {each for each in commands if not each.startswith("text")} == set(ours.split())
    assert r"{[}b]\_a\&b\%\#\$\textbackslash{}input\{x\}\textbar{}" in text
    for columns, body in re.findall(r"(?s)tabular\}\{(\w+)\}(.*?)\\end", text):
        rows = [line for line in body.splitlines() if line.endswith(r"\\")]
        assert {len(re.split(r"(?<!\\)&", row)) for row in rows} == {len(columns)}


def test_markdown_and_the_terminal_keep_names_as_text(results, tmp_path):
    from markdown_it import MarkdownIt

    page = MarkdownIt().enable("table").render(saved(results, tmp_path, "t.md"))
    assert not re.search("<script|<img|<em>", page)
    assert "<td>&lt;script&gt;alert(1)&lt;/script&gt;</td>" in page
    assert "[b]_a&b" in str(results)
    assert "\x1b" not in str(results)


def test_the_report_in_a_browser(results, tmp_path, browser):
    results.save(tmp_path / "report.html")
    address, happenings = (tmp_path / "report.html").as_uri(), []
    with browser.new_page(viewport={"width": 390, "height": 800}) as page:
        for event in ("request", "dialog", "console", "pageerror"):
            page.on(event, lambda what: happenings.append(getattr(what, "url", what)))
        page.goto(address)
        assert happenings == [address]
        assert page.locator("script, img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert page.locator("h4").all_text_contents() == [CITY, "kotka"] * 2

        order = list(results.ratings(scenario="ctf"))
        heat = page.locator(".heat").first
        assert heat.locator("th[scope=row]").all_text_contents() == order
        cell = heat.locator("tr").nth(1).locator("td").nth(2)
        assert cell.inner_text().startswith(
            f"{results.win_rate(order[0], order[2], None, 'ctf'):.1%}"
        )
        red, _, blue = re.findall(r"\d+", cell.evaluate("e => getComputedStyle(e).backgroundColor"))
        assert int(blue) > int(red)
        dots = page.locator(".plot").first.locator(".dot").all()
        places = [dot.bounding_box()["x"] for dot in dots]
        assert places == sorted(places, reverse=True) != places[::-1]

        page.get_by_role("alert").get_by_role("link").click()
        assert "</pre><script>alert(3)</script>" in page.locator("details[open]").inner_text()
