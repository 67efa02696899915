"""Play the suite, and put its tables into docs/leaderboard.md. `make leaderboard` runs this.

The page's text above the heading "Results" is kept, so edit that in the page itself.
"""

from pathlib import Path

import roadtag
from roadtag.evaluation.outputs.documents import as_markdown
from roadtag.files import atomic_write

ROOT = Path(__file__).parent.parent
PAGE, HEADING = ROOT / "docs" / "leaderboard.md", "## Results\n\n"

results = roadtag.evaluate(**roadtag.load_tournament(ROOT / "configs" / "suite-3.yaml"), workers=2)
introduction = PAGE.read_text(encoding="utf-8").partition(HEADING)[0]
with atomic_write(PAGE) as file:
    file.write((introduction + HEADING + as_markdown(results)).encode())
print(results)
