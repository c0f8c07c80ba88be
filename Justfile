# Run a recipe with `contrib/run just RECIPE`, which sets up the environment first.

# List the chores
default:
    @just --list --unsorted

# Run the tests
test *arguments:
    pytest {{arguments}}

# Run the slow tests that `test` leaves out
test-slow *arguments:
    pytest -m slow {{arguments}}

# Check style, types and the order of imports
lint:
    ruff check
    ruff format --check
    mypy
    lint-imports --no-logo

# Format the code, and apply ruff's fixes
format:
    ruff check --fix
    ruff format

# Install the real agent CLIs and tmux 3.6 into .tools, for the tests
tools:
    for script in contrib/tools/*.sh; do "$script" || exit; done

# Print each speed target beside what this machine measures; name benchmarks to run only those
bench *names:
    python -m tests.bench {{names}}

# Delegate while daemons, workers and clients are killed, and count what was lost
chaos delegations="1000" kills="100" seed="1":
    python -m tests.chaos {{delegations}} {{kills}} {{seed}}

# Run every scenario against the five real agent CLIs, and rewrite the support table
conformance:
    python -m tests.agents.support_table

# Rewrite the generated parts of the manual
docs:
    python contrib/generate_docs.py

# Remake the README's picture from the demo
screenshot:
    python -m contrib.screenshot --demo docs/demo.png
    python -m tests.web.scene docs

# Pin every dependency at its newest version
constraints:
    uv pip compile -q --all-extras --universal --python-version 3.11 --upgrade --no-header --no-annotate pyproject.toml -o contrib/constraints.txt
