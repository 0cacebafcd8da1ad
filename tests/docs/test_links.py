import re

import pytest
from harness.samples import pages
from harness.shell import SOURCE


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", pages())
def test_links_lead_somewhere(page):
    here = SOURCE / page
    prose = re.sub(r"```.*?```|`[^`]*`", "", here.read_text(), flags=re.S)
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = here.parent / file if file else here
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
