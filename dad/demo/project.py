"""The demo's repository, and what each scripted role does in it."""

import json
import subprocess
from pathlib import Path

REQUEST = "Add a slugify function to shop/text.py, with tests, and have it reviewed."

FIRST_TRY = """import re


def slugify(title):
    return re.sub(r"[^a-z0-9]+", "-", title.lower())
"""
MENDED = FIRST_TRY.replace("title.lower())", 'title.lower()).strip("-")')
TESTS = """import unittest

from shop.text import slugify


class Slugify(unittest.TestCase):
    def test_words(self):
        self.assertEqual(slugify("Red Shoes"), "red-shoes")
"""
EDGE_TEST = """
    def test_punctuation_at_the_ends(self):
        self.assertEqual(slugify("Sale!"), "sale")
"""
PAUSE = "@@think 1.2@@"

# For each agent: a pattern in its prompt or task, and the steps that answer it.
REPLIES = {
    "orchestrator": [
        ("orchestrator-context", "@@say Ready. My team is a coder and a reviewer.@@"),
        (
            "Add a slugify",
            f"{PAUSE}@@delegate coder Write slugify(title) in shop/text.py, with tests, and commit.@@"
            "@@say The coder has it. I will ask for a review when it reports.@@",
        ),
        (
            "ROLE-LABEL: coder",
            f"@@read .dot-agent-deck/work-done-coder.md@@{PAUSE}@@delegate reviewer Review the last commit.@@"
            "@@say The coder is done, so the reviewer is next.@@",
        ),
        (
            "Blocking",
            f"@@read .dot-agent-deck/work-done-reviewer.md@@{PAUSE}"
            "@@delegate coder Fix the finding: a slug must not end in a dash.@@"
            "@@say The review found a bug. Back to the coder.@@",
        ),
        (
            "Approved",
            f"{PAUSE}@@bash dad work-done --done --task 'slugify is written, tested and approved.'@@"
            "@@say All done: slugify is written, tested and approved. The review caught one bug on the way.@@",
        ),
    ],
    "coder": [
        (
            "Write slugify",
            f"{PAUSE}@@write shop/text.py {FIRST_TRY}@@{PAUSE}@@write test_text.py {TESTS}@@"
            f"@@bash python -m unittest@@{PAUSE}@@bash git add . && git commit -qm 'Add slugify'@@"
            "@@report Added slugify in shop/text.py, with a test that passes.@@@@say Reported.@@",
        ),
        (
            "Fix the finding",
            f"@@read shop/text.py@@{PAUSE}@@write shop/text.py {MENDED}@@@@write test_text.py {TESTS}{EDGE_TEST}@@"
            f"@@bash python -m unittest@@{PAUSE}@@bash git commit -qam 'Trim dashes from slugs'@@"
            "@@report Dashes are now trimmed from both ends, with a test for it.@@@@say Reported.@@",
        ),
    ],
    "reviewer": [
        (
            "Review the last commit",
            f"@@bash git show --stat --oneline@@{PAUSE}@@read shop/text.py@@{PAUSE}"
            "@@bash sh review.sh@@@@say Reported.@@",
        )
    ],
    "release-notes": [
        (
            "release notes",
            f"@@bash git log --oneline@@{PAUSE}@@ask git tag v0.1.0@@@@say Tagged v0.1.0. Thank you for approving.@@",
        )
    ],
}
REVIEW = """slug=$(python -c 'from shop.text import slugify; print(slugify("Sale!"))')
if [ "$slug" = sale ]; then verdict="Approved. Punctuation at the ends is handled."
else verdict="Blocking: slugify('Sale!') gives '$slug'."; fi
echo "$verdict"
dad work-done --task "$verdict"
"""
ROLES = {
    "orchestrator": "Leads the team",
    "coder": "Writes code and tests",
    "reviewer": "Reviews each commit",
}


def command(name: str) -> str:
    return f"dad-scripted --replies .demo/{name}.json"


def create(folder: Path) -> None:
    roles = "".join(
        f'\n[[orchestrations.roles]]\nname = "{name}"\ncommand = "{command(name)}"\ndescription = "{about}"\n'
        f"start = {str(name == 'orchestrator').lower()}\n"
        for name, about in ROLES.items()
    )
    files = {
        ".dot-agent-deck.toml": f'[[orchestrations]]\nname = "demo"\n{roles}',
        ".gitignore": "__pycache__/\n",
        "shop/__init__.py": "",
        "review.sh": REVIEW,
        **{f".demo/{name}.json": json.dumps(replies) for name, replies in REPLIES.items()},
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start the shop"]):
        subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)
