import os
import random
import time
from datetime import UTC, datetime, timedelta
from unittest import mock
from zoneinfo import ZoneInfo

import pytest

from dad.config import cron
from dad.errors import DadError

# Each change of the clock: by an hour, by half an hour, at midnight, and over a whole day.
CHANGES = [
    ("Europe/Berlin", "2027-03-28"),
    ("Europe/Berlin", "2027-10-31"),
    ("America/New_York", "2027-03-14"),
    ("America/New_York", "2027-11-07"),
    ("Australia/Lord_Howe", "2027-04-04"),
    ("Australia/Lord_Howe", "2027-10-03"),
    ("America/Santiago", "2024-04-07"),
    ("America/Santiago", "2024-09-08"),
    ("Pacific/Apia", "2011-12-30"),
    ("Asia/Kolkata", "2028-02-29"),
]
MINUTE = timedelta(minutes=1)


def firings(expression, start, end, zone):
    parsed, found = cron.parse(expression), []
    while (start := parsed.after(start, zone)) and start <= end:
        found.append(start)
    return found


def random_field(chance, least, most, likely):
    """A field's text and, worked out without the parser, its values."""
    first, last = sorted(chance.choice([chance.choice(likely), chance.randint(least, most)]) for _ in "ab")
    step = chance.randint(2, 7)
    return chance.choice(
        [
            ("*", range(least, most + 1)),
            (f"{first}", [first]),
            (f"{first},{last}", [first, last]),
            (f"{first}-{last}", range(first, last + 1)),
            (f"{first}-{last}/{step}", range(first, last + 1, step)),
            (f"{first}/{step}", range(first, most + 1, step)),
            (f"*/{step}", range(least, most + 1, step)),
        ]
    )


def watch_the_clock(clock, minutes, hours, days, weekdays):
    """Look every minute. A fixed-time job fires when the clock first reaches or passes its time."""

    def matches(wall):
        weekday = wall.isoweekday() % 7 + 1
        return wall.minute in minutes and wall.hour in hours and wall.day in days and weekday in weekdays

    latest = clock[0][1]
    for moment, shown in clock[1:]:
        passed = [latest + MINUTE * (n + 1) for n in range((shown - latest) // MINUTE)]
        latest = max(latest, shown)
        if matches(shown) if len(hours) == 24 else any(map(matches, passed)):
            yield moment


@pytest.mark.parametrize(("name", "day"), CHANGES)
def test_agrees_with_a_brute_force_clock(name, day):
    zone, chance, date = ZoneInfo(name), random.Random(name + day), datetime.fromisoformat(day)
    start = int(date.replace(tzinfo=UTC).timestamp()) - 86400
    moments = range(start, start + 2 * 86400, 60)
    clock = [(moment, datetime.fromtimestamp(moment, zone).replace(tzinfo=None)) for moment in moments]
    fired = 0
    for _ in range(40):
        fields = [random_field(chance, 0, 59, [0, 30]), random_field(chance, 0, 23, [0, 1, 2, 3, 23])]
        for most, today in (31, date.day), (7, date.isoweekday() % 7 + 1):
            anyday = "?", range(1, most + 1)
            fields.append(chance.choice([anyday, anyday, random_field(chance, 1, most, [today])]))
        expression = "{} {} {} * {}".format(*(text for text, _ in fields))
        expected = list(watch_the_clock(clock, *(values for _, values in fields)))
        fired += len(expected)
        if len(expected) < 60:
            assert firings(expression, start, moments[-1], zone) == expected, expression
        near_the_change = [moment for moment, shown in clock if abs(shown - date) < timedelta(hours=4)]
        for moment in chance.sample(near_the_change or moments, 15):
            moment += chance.choice([0, 0.5, 59])
            if later := [each for each in expected if each > moment]:
                assert cron.parse(expression).after(moment, zone) == later[0], (expression, moment)
    assert fired > 100


@pytest.mark.parametrize(("name", "day"), CHANGES[:2])
@pytest.mark.parametrize("expression", ["30 2 * * *", "30 * * * *"])
def test_the_machines_own_zone_follows_the_same_rules(name, day, expression):
    start = datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp() - 86400
    try:
        with mock.patch.dict(os.environ, TZ=name):
            time.tzset()
            local = firings(expression, start, start + 3 * 86400, None)
    finally:
        time.tzset()
    assert local == firings(expression, start, start + 3 * 86400, ZoneInfo(name))


@pytest.mark.parametrize(
    ("expression", "start", "expected"),
    [
        ("30 2 * * *", "2027-03-28", ["03-28 03:00:00 CEST", "03-29 02:30:00 CEST"]),
        ("30 2 * * *", "2027-10-31", ["10-31 02:30:00 CEST", "11-01 02:30:00 CET"]),
        ("30 * * * *", "2027-10-31 02:00", ["10-31 02:30:00 CEST", "10-31 02:30:00 CET"]),
        ("15 0 9 * * *", "2027-01-01", ["01-01 09:00:15 CET", "01-02 09:00:15 CET"]),
        ("0 9-9 * jan-JAN mon-Monday", "2027-01-20", ["01-25 09:00:00 CET", "01-03 09:00:00 CET"]),
        ("0 9 * * 1", "2027-01-01", ["01-03 09:00:00 CET", "01-10 09:00:00 CET"]),
        ("0 9 1 * MON", "2027-01-01", ["02-01 09:00:00 CET", "03-01 09:00:00 CET"]),
        ("@weekly", "2027-01-01", ["01-03 00:00:00 CET", "01-10 00:00:00 CET"]),
        ("0 0 0 1 6 ? 2099", "2027-01-01", ["06-01 00:00:00 CEST"]),
        ("0 0 0 1 6 ? 2020", "2027-01-01", []),
    ],
)
def test_next_times(expression, start, expected):
    zone = ZoneInfo("Europe/Berlin")
    moment, found = datetime.fromisoformat(start).replace(tzinfo=zone).timestamp(), []
    while len(found) < 2 and (moment := cron.parse(expression).after(moment, zone)):
        found.append(f"{datetime.fromtimestamp(moment, zone):%m-%d %T %Z}")
    assert found == expected


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("", "needs five fields"),
        ("@reboot", "needs five fields"),
        ("60 * * * *", "minute '60' must be 0-59"),
        ("0 9 * * 0", "weekday '0' must be 1-7 or SUN-SAT"),
        ("0 9 L * *", "day of the month 'L'"),
        ("0 9 * * MON#2", "is not a weekday"),
        ("? 9 * * *", "is not a minute"),
        ("0 22-2 * * *", "runs backwards"),
        ("*/0 * * * *", "must be 1-60"),
        ("*/90 * * * *", "must be 1-60"),
        ("0 0 30 2 *", "can never fire"),
        ("0 0 0 1 1 MON 2027", "can never fire"),
    ],
)
def test_refusals(expression, reason):
    with pytest.raises(DadError, match=f"invalid cron expression: .*{reason}"):
        cron.parse(expression).refuse_if_impossible()


@pytest.mark.parametrize(
    ("days", "offer"),
    [
        ("1-5", r"MON-FRI \(as in Unix cron\) or SUN-THU"),
        ("0", r"write SUN \(as in Unix cron\)$"),
        ("6,7", r"SUN,SAT \(as in Unix cron\) or FRI-SAT"),
    ],
)
def test_a_typed_numeric_weekday_is_offered_by_name(days, offer):
    with pytest.raises(DadError, match=offer):
        cron.refuse_numeric_weekdays(f"0 9 * * {days}")


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("0 9 * * MON-FRI", "at 09:00, Monday to Friday"),
        ("0 9 * * 1-5", "at 09:00, Sunday to Thursday"),
        ("30 7,19 * * *", "at 07:30 and 19:30 every day"),
        ("* * * * *", "every minute"),
        ("*/10 * * * * *", "every 10 seconds"),
        ("@hourly", "every hour"),
        ("0 */2 * * *", "every 2 hours"),
        ("5 * * * *", "at minute 5 of every hour"),
        ("*/25 * * * *", "at minute 0, 25 and 50 of every hour"),
        ("*/15 9-17 * * *", "every 15 minutes during 09:00-17:59"),
        ("0 9-17 * * *", "on the hour at 09:00 to 17:00"),
        ("0 9 1 * MON", "at 09:00, on day 1 of the month, only if it is Monday"),
        ("0 0 0 1 JAN-MAR ? 2030", "at 00:00, on day 1 of the month, in January to March, in 2030"),
    ],
)
def test_words(expression, words):
    assert cron.parse(expression).words() == words
