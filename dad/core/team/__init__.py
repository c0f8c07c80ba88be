"""Team runs: their records, the rules of their phases, and what each role is told."""
