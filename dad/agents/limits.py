"""Usage limits, as providers word them."""

import re
from datetime import UTC, datetime, timedelta

LIMIT = re.compile(
    r"(?i)(usage|rate|session|weekly)[ _-]?limit|hit your .*limit|quota|credit balance|\b429\b"
)
WHEN = re.compile(
    r"(?i)(?:resets?|try again|retry|regain access) (?:at |on )?(?P<relative>in |after )?"
    r"(?P<time>[\w ,:~.-]+?)(?: \((?P<zone>[\w/+-]+)\))?(?:\.(?!\d)|$|[^\w ,:~.-])"
)
SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def reset_time(message: str, now: datetime | None = None) -> float:
    """When the message says that the limit ends, or 0."""
    from dateutil import parser, tz

    if not (said := WHEN.search(message)):
        return 0
    now = (now or datetime.now(UTC)).astimezone(tz.gettz(said["zone"]) or tz.tzlocal())
    if said["relative"]:
        parts = re.findall(r"(\d+(?:\.\d+)?) ?([dhms])(?!s)", said["time"])
        return now.timestamp() + sum(float(count) * SECONDS[unit] for count, unit in parts) if parts else 0
    try:
        moment = parser.parse(said["time"], default=now.replace(minute=0, second=0, microsecond=0))
    except (ValueError, OverflowError):
        return 0
    if moment < now - timedelta(minutes=2):  # A time of day that has passed means tomorrow's.
        moment += timedelta(days=1)
    return moment.timestamp() if moment > now - timedelta(minutes=2) else 0
