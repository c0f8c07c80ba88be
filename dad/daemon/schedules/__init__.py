"""Schedules: `timetables` says when, `firing` starts a run and follows it, `methods` serves clients."""
