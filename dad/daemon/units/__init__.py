"""Units of work in worktrees. `table.py` has what other features plug into; `intake.submit` queues one."""
