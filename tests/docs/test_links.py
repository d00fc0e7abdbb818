import re

import pytest

from tests.docs.manual import PAGES, ROOT, prose_of


def links_of(page):
    """The file and the anchor of each link within the project."""
    for target in re.findall(r"\]\(((?!https?:)[^)]+)\)", prose_of(page)):
        file, _, anchor = target.partition("#")
        yield ((ROOT / page).parent / file if file else ROOT / page).resolve(), anchor


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links_of(page)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]
    assert not broken


def test_the_readme_links_every_page():
    linked = {file for file, _ in links_of("README.md")}
    assert not [page for page in PAGES if page.startswith("docs/") and (ROOT / page).resolve() not in linked]
