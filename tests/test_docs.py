"""The code in the manual runs, and its links and tables of settings are true."""

import hashlib
import re
from pathlib import Path

import pytest

import roadtag
from roadtag.evaluation.outputs.documents import as_markdown
from roadtag.games.presets import PRESETS
from roadtag.maps.bundled import SPLIT
from roadtag.policies import POLICIES
from roadtag.training.recipe import Recipe

ROOT = Path(__file__).parent.parent
README, TUTORIAL = ROOT / "README.md", ROOT / "docs" / "tutorial.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
API_PAGES = sorted((ROOT / "docs" / "api").glob("*.md"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def run_page(page):
    names = {"__name__": "__main__"}
    for code in blocks(page, "python"):
        exec(compile(code, page.name, "exec"), names)
    return names


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "python") and page not in (README, TUTORIAL)],
    ids=lambda page: page.stem,
)
def test_a_pages_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_page(page)["roadtag"] is roadtag


def test_the_readmes_stock_ppo_beats_random(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert all(len(code.splitlines()) <= 10 for code in blocks(README, "python"))
    assert run_page(README)["results"].win_rate("mine.onnx", "random") > 0.9


def test_the_tutorial_goes_as_it_says(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = run_page(TUTORIAL)
    printed = capsys.readouterr().out
    assert "No problems found." in printed
    table = printed[printed.index("Pairings") : printed.index("Means a game")]
    assert table.split() == blocks(TUTORIAL, "text")[0].split()
    assert names["trial_results"].better("trial", "random")
    assert names["trial"].results.better("astar", names["trial"].results.policies[0])


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", README.read_text(), re.MULTILINE))
    assert listed == {page.name for page in PAGES[1:]} - {"index.md"}


def test_the_api_pages_cover_every_public_name():
    text = "".join(page.read_text() for page in API_PAGES)
    covered = set(re.findall(r"^\.\. auto\w+:: roadtag\.(\w+)$", text, re.MULTILINE))
    assert {*roadtag.__all__, *roadtag._LAZY} - covered == set()


@pytest.mark.parametrize("page", [p for p in PAGES if p.stem != "index"], ids=lambda p: p.stem)
def test_a_guide_is_plain_markdown(page):
    """A git host shows Sphinx's directives and roles as raw text."""
    assert not re.search(r"^```\{|^:::|\{(doc|ref|class|func|term)\}`", page.read_text(), re.M)


@pytest.mark.parametrize("page", PAGES + API_PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        other = page.parent / target if target else page
        assert other.exists(), target
        headings = re.findall(r"^#+ (.*)", other.read_text() if anchor else "", re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
        assert not anchor or anchor in anchors, (target, anchor)


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("scenarios", type(roadtag.load_scenario()).model_fields),
        ("training", Recipe.model_fields),
        (
            "policies games",
            [name for kinds in POLICIES.values() for kind in kinds for name in kind.model_fields],
        ),
        ("scenarios games", [name for kind, _ in PRESETS.values() for name in kind.model_fields]),
    ],
)
def test_every_setting_is_described(page, names):
    text = "".join((ROOT / "docs" / f"{each}.md").read_text() for each in page.split())
    assert [name for name in names if not re.search(rf"[`:]{name}[`=]", text)] == []


@pytest.mark.parametrize(
    ("number", "policies"),
    [
        (1, "ppo astar potential random idle"),
        (2, "ppo gliders guard astar flock potential random idle"),
    ],
)
def test_the_leaderboards_suites_have_not_changed(number, policies):
    suite = roadtag.load_tournament(ROOT / "configs" / f"suite-{number}.yaml")
    hashes = [roadtag.load_map(name).digest[:8] for name in suite["maps"]]
    assert (
        " ".join(hashes)
        == "b16ecb8f 8c9853c3 9d43d172 654ec46f 4cf6626a 891b6cfc aa5b4dfd be15f1e4"
    )
    assert (suite["games"], suite["seed"], list(suite["policies"])) == (100, 1, policies.split())


def test_the_standard_sets_of_maps_have_not_changed():
    digests = [roadtag.load_map(name).digest for names in SPLIT.values() for name in names]
    assert hashlib.sha256(" ".join(digests).encode()).hexdigest()[:16] == "50001ae80d77597e"


@pytest.mark.parametrize("policy", ["adaptive", "astar", "gliders", "guard", "flock"])
def test_the_leaderboard_is_what_the_policies_do_today(policy):
    suite = roadtag.load_tournament(ROOT / "configs" / "suite-3.yaml")
    results = roadtag.evaluate(**suite | {"policies": [policy, "potential"], "scenario": "ctf"})
    row = next(row for row in as_markdown(results).splitlines() if f"| {policy} | potential" in row)
    # The intervals' resamples depend on who else is in the tournament.
    row, page = (
        re.sub(r"\[.*?\]", "", each) for each in (row, (ROOT / "docs/leaderboard.md").read_text())
    )
    assert row in page


def test_the_table_of_slices_is_the_layout():
    rows = (ROOT / "docs" / "observations.md").read_text().splitlines()
    for name, block in roadtag.parallel_env("ctf-open").layout.blocks.items():
        row = next(row for row in rows if row.startswith(f"| `{name}` |"))
        assert tuple(re.findall(r"`(\w+)`", row.split("|")[3])) == block.features


@pytest.mark.parametrize("preset", ["ctf", "siege", "navigate"])
def test_every_feature_is_described(preset):
    pages = (ROOT / "docs" / f"{name}.md" for name in ("observations", "graphs", "games"))
    text, env = "".join(page.read_text() for page in pages), roadtag.parallel_env(preset)
    catalogue = env.engine.spec.catalogue
    names = [f for name in (*catalogue.optional, "critic") for f in catalogue.blocks[name].features]
    # The page describes these families once each.
    family = r"(our|their|nearest|second|open|own|exposed)_"
    missing = {name for name in (*names, *env.graph_features) if f"`{name}`" not in text}
    missing = {n for n in missing if f"`{re.sub(family, '', n, count=1)}`" not in text}
    assert {name for name in missing if not name.startswith("exit_")} == set()
