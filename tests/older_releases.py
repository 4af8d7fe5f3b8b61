"""The tests that an older library cannot pass. docs/backends.md has each reason, under Versions."""

import re

import pytest
from helpers import before

#: By library and the release that passes them: reasons, and patterns of the tests' names.
SKIPPED = {
    ("torch", "2.13"): {
        "torch.compile cannot follow nested transformations": (r"the_librarys_own\[torch",),
        "vmap reads an index of rank 0": (r"index_out_of_range_is_an_error\[.*lambda>5-torch",),
    },
}


def pytest_collection_modifyitems(items):
    for (library, release), reasons in SKIPPED.items():
        for reason, patterns in reasons.items() if before(library, release) else ():
            for item in items:
                if re.search("|".join(patterns), item.name):
                    item.add_marker(pytest.mark.skip(f"before {library} {release}: {reason}"))
