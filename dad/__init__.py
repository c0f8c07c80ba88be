"""dad runs many terminal coding agents and shows which of them needs you."""

__version__ = "0.1.0"
