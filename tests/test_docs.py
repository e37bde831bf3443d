import re
import runpy
from pathlib import Path

import pytest

from parsimon_core.registry import registry

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {page.name: re.findall(r"```python\n(.*?)```", page.read_text(), re.S) for page in PAGES}


@pytest.mark.parametrize("page", [page for page, blocks in EXAMPLES.items() if blocks])
def test_the_examples_run(page):
    Path("examples.py").write_text("\n".join(EXAMPLES[page]))
    runpy.run_path("examples.py", run_name="__main__")


def test_every_built_in_is_in_the_manual():
    words = set(re.findall(r"[\w-]+", " ".join(page.read_text() for page in PAGES)))
    names = {name for (_, name), package in registry().packages.items() if package == "parsimon"}
    assert names - words == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in {re.sub(r"[^\w-]", "", h.replace(" ", "-")) for h in headings}
