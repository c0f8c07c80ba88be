"""Screenshots of a busy deck of scripted agents, for the manual. Run: python -m tests.web.scene FOLDER"""

import json
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.sshd import Laptop
from tests.units.repos import repository
from tests.web.dashboard import DESKTOP, PHONE, Dashboard, chromium, see, spend

ROLES = ("planner", "coder", "tester", "reviewer")
FILES = {"cart.py": "def total(items):\n    return sum(item.price for item in items)\n"}
PATCHED = "def total(items, coupon=None):\n    price = sum(item.price for item in items)\n    return coupon.apply(price) if coupon else price\n"  # noqa: E501
# Each prompt's pattern, and what an agent does about it.
REPLIES = {
    "Add coupons": "@@read cart.py@@ @@think 1@@ @@delegate coder Apply a coupon in total()@@ "
    "@@delegate tester Cover expired coupons@@ @@delegate reviewer Read the pricing rules@@ "
    "@@say Three tasks are out. I will merge once they report.@@",
    "work-done.*Rules|Rules.*hold": "@@say The rules hold. Waiting for the coder and the tester.@@",
    "Apply a coupon": "@@read cart.py@@ @@bash git log --oneline -3@@ @@think 2@@ @@bash grep -n total cart.py@@ "
    "@@say total() is the only place that prices a cart. Coupons need a table first.@@ @@ask alembic upgrade head@@",
    "Cover expired": "@@think 1@@ @@bash pytest -q tests/test_coupons.py@@",
    "pricing rules": "@@read cart.py@@ @@think 3@@ @@report Rules on rounding hold@@ @@say The rounding rules hold.@@",
    "flaky": "@@question Retry the login test, or fix its race?@@",
    "release notes": "@@say The notes for 2.4 are in CHANGELOG.md.@@",
    "Upgrade": "@@bash npm run build@@",
    "Profile": "@@bash cargo bench --bench search@@",
    "Index": "@@think 3600@@",
    "discount": f"@@write cart.py {PATCHED}@@ @@bash git commit -qam 'Apply a coupon to the total'@@ "
    "@@report total() takes an optional coupon.@@ @@say Committed on its branch.@@",
}


def _furnish(deck):
    """Its agents follow REPLIES, and its build tools never finish."""
    replies = deck.root / "replies.json"
    replies.write_text(json.dumps(list(REPLIES.items())))
    for tool in ("pytest", "npm", "cargo"):
        (deck.bin / tool).write_text("#!/bin/sh\nexec sleep 3600\n")
        (deck.bin / tool).chmod(0o755)
    return f"dad-scripted --replies {replies}"


def stage(deck):
    box = deck.remote("build-box")
    command, far_command = _furnish(deck), _furnish(box)
    (deck.config / "config.toml").write_text(f'default_command = "{command}"\n')
    for name in ("shop", "site", "docs"):
        (deck.home / "code" / name).mkdir(parents=True)
    deck.project = repository(deck.home / "code/shop", FILES)
    role = '[[orchestrations.roles]]\nname = "{}"\ncommand = "{}"\nclear = false\nstart = {}\n'
    roles = (role.format(name, command, json.dumps(name == ROLES[0])) for name in ROLES)
    deck.up('[[orchestrations]]\nname = "feature"\n' + "".join(roles), "--name", "checkout-coupons")
    work = {"planner": "Add coupons to the checkout"}
    for name, dir, prompt in [
        ("login-flake", "shop", "Find out why the login test is flaky"),
        ("storefront", "site", "Upgrade the storefront's bundler"),
        ("changelog", "docs", "Write the release notes"),
    ]:
        deck.wait(deck.call("agent.new", name=name, dir=str(deck.home / "code" / dir), command=command)["id"])
        work[name] = prompt
    for place, name in enumerate([*ROLES, *list(work)[1:]]):
        spend(deck, name, 21_300 + 37_700 * (place * 3 % 7))
    for name, prompt in work.items():
        deck.send(name, prompt)
    for name, prompt in [("search-bench", "Profile the search"), ("indexer", "Index the catalogue")]:
        deck.call("agent.new", host="build-box", name=name, dir="/tmp", command=far_command, prompt=prompt)
    deck.run("dispatch", "discounts", "--single", "--task", "Add a discount to the cart")
    fields = {"cron": "0 9 * * MON-FRI", "working_dir": "~/code/shop", "command": command, "prompt": "Triage"}
    deck.call("schedule.add", fields={"name": "morning-triage"} | fields)
    deck.until(lambda: len(deck.table("attention")) == 3)
    deck.wait("reviewer", "planner")


def shoot(web, folder):
    for theme in ("light", "dark"):
        for name, device in (("", DESKTOP), ("-phone", PHONE)):
            page = web.open(device=device, color_scheme=theme, device_scale_factor=2)
            page.screenshot(path=folder / f"web{name}-{theme}.png")
    page = web.terminal(web.deck.agent("coder")["id"], color_scheme="dark", device_scale_factor=2)
    see(page, "proceed")
    page.screenshot(path=folder / "web-terminal.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root, closing(Laptop(Path(root))) as deck:
        stage(deck)
        with chromium() as browser, closing(Dashboard(deck, browser)) as web:
            shoot(web, Path(sys.argv[1]))
