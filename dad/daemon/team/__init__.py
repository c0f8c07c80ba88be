"""Team runs. Each is a unit whose stages `driver.py` takes in turn, by the rules in `core/team/phases.py`."""
