"""Cron expressions: dot-agent-deck's dialect, when one next fires, and what it means in words.

The dialect is parsed here into sets of numbers. croniter only steps through wall-clock times, because its own
reading of ranges, weekdays and daylight saving differs.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from itertools import groupby, product

from dad.errors import DadError

MONTHS = "January February March April May June July August September October November December"
WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday"
SHORTHANDS = {
    "@yearly": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * SUN",
    "@daily": "0 0 * * *",
    "@hourly": "0 * * * *",
}
TERM = re.compile(
    r"(?:(?P<any>[*?])|(?P<first>\w{1,9})(?:-(?P<last>\w{1,9}))?)(?:/(?P<step>\d{1,4}))?", re.ASCII
)
NUMERIC_DAY = re.compile(r"(?<![/\d])\d+")
Values = tuple[int, ...]


def _invalid(reason: str) -> DadError:
    return DadError(f"invalid cron expression: {reason}", "bad_cron")


@dataclass(frozen=True)
class Field:
    label: str
    span: range
    names: str = ""
    optional: bool = False  # It takes `?`.

    def parse(self, text: str) -> Values:
        return tuple(sorted({value for term in text.split(",") for value in self._term(term)}))

    def _term(self, text: str) -> range:
        term = TERM.fullmatch(text)
        if not term or (term["any"] == "?" and not self.optional):
            raise _invalid(f"{text!r} is not a {self.label}, a range (a-b) or a step (*/n)")
        first = self._value(term["first"]) if term["first"] else self.span[0]
        last = (
            self._value(term["last"])
            if term["last"]
            else self.span[-1]
            if term["any"] or term["step"]
            else first
        )
        step = int(term["step"] or 1)
        if last < first:
            raise _invalid(f"the range {text} runs backwards; write it as two, with a comma")
        if not 1 <= step <= len(self.span):
            raise _invalid(f"the step in {text} must be 1-{len(self.span)}")
        return range(first, last + 1, step)

    def _value(self, text: str) -> int:
        for value, name in zip(self.span, self.names.lower().split(), strict=False):
            if text.lower() in (name, name[:3]):
                return value
        if not text.isdecimal() or int(text) not in self.span:
            names = f" or {self.short(self.span[0])}-{self.short(self.span[-1])}" if self.names else ""
            raise _invalid(f"{self.label} {text!r} must be {self.span[0]}-{self.span[-1]}{names}")
        return int(text)

    def name(self, value: int) -> str:
        return self.names.split()[value - 1] if self.names else str(value)

    def short(self, value: int) -> str:
        return self.name(value)[:3].upper()

    def restricts(self, values: Values) -> bool:
        return len(values) < len(self.span)

    def step(self, values: Values) -> int:
        """N, if the values are every Nth all the way round."""
        step, rest = divmod(len(self.span), len(values))
        return step if not rest and len(values) > 1 and values == tuple(self.span[::step]) else 0

    def words(self, values: Values) -> str:
        parts = []
        for run in _runs(values):
            names = [self.name(value) for value in run]
            parts += [f"{names[0]} to {names[-1]}"] if len(run) > 2 else names
        return _listed(parts)


SECOND, MINUTE, HOUR, DAY, MONTH, WEEKDAY, YEAR = FIELDS = (
    Field("second", range(60)),
    Field("minute", range(60)),
    Field("hour", range(24)),
    Field("day of the month", range(1, 32), optional=True),
    Field("month", range(1, 13), MONTHS),
    Field("weekday", range(1, 8), WEEKDAYS, optional=True),
    Field("year", range(1970, 2100)),
)


@dataclass(frozen=True)
class Cron:
    seconds: Values
    minutes: Values
    hours: Values
    days: Values
    months: Values
    weekdays: Values  # 1 is Sunday.
    years: Values

    def after(self, moment: float, zone: tzinfo | None = None) -> float | None:
        """The first firing later than `moment`, if there is one. The default zone is the machine's."""
        now = datetime.fromtimestamp(int(moment), zone)
        # If the clock is about to go back, times that it has just shown will come again.
        start = now.replace(tzinfo=None) - timedelta(seconds=_repeat(now))
        coming: list[float] = []
        for wall in self._wall_times(start):
            moments = self._moments(wall.replace(tzinfo=zone))
            coming += [each for each in moments if each > moment]
            if moments and moments[0] > moment:
                break
        return min(coming, default=None)

    def _moments(self, time: datetime) -> list[float]:
        """When a time on the clock fires. An hourly job follows the clock; any other runs exactly once."""
        first, second = time.timestamp(), time.replace(fold=1).timestamp()
        if not HOUR.restricts(self.hours):
            return [first, second] if first <= second else []
        if first <= second:
            return [first]
        gap = range(int(second), int(first) + 1)  # The clock jumps over this time, so it fires at the jump.
        return [gap[bisect_left(gap, time, key=lambda each: datetime.fromtimestamp(each, time.tzinfo))]]

    def _wall_times(self, start: datetime) -> Iterator[datetime]:
        from croniter import CroniterBadDateError, croniter

        fields = [
            ",".join(str(value - (field is WEEKDAY)) for value in values) if field.restricts(values) else "*"
            for field, values in zip(FIELDS, vars(self).values(), strict=True)
        ]
        times = croniter(
            " ".join(fields), start, day_or=False, second_at_beginning=True, max_years_between_matches=130
        )
        try:
            while True:
                yield times.get_next(datetime)
        except CroniterBadDateError:
            return

    def refuse_if_impossible(self) -> None:
        if not any(self._wall_times(datetime(YEAR.span[0], 1, 1) - timedelta(seconds=1))):
            raise _invalid(f"it can never fire, because no date fits: {self.words()}")

    def words(self) -> str:
        parts = [self._time_words()]
        if DAY.restricts(self.days):
            parts.append(f"on day {DAY.words(self.days)} of the month")
        if WEEKDAY.restricts(self.weekdays):
            parts.append("only if it is " * DAY.restricts(self.days) + WEEKDAY.words(self.weekdays))
        parts += [
            f"in {field.words(values)}"
            for field, values in ((MONTH, self.months), (YEAR, self.years))
            if field.restricts(values)
        ]
        return ", ".join(parts) + " every day" * (len(parts) == 1 and bool(self._few_times()))

    def _few_times(self) -> list[str]:
        if len(self.hours) * len(self.minutes) * len(self.seconds) > 4:
            return []
        pattern = "{:02}:{:02}" if self.seconds == (0,) else "{:02}:{:02}:{:02}"
        return [pattern.format(*time) for time in product(self.hours, self.minutes, self.seconds)]

    def _time_words(self) -> str:
        if times := self._few_times():
            return f"at {_listed(times)}"
        clock = [(SECOND, self.seconds), (MINUTE, self.minutes), (HOUR, self.hours)]
        while clock[0][1] == (0,):
            del clock[0]
        parts: list[str] = []
        for field, values in clock:
            step = field.step(values)
            if step == 1 and parts and "every" in parts[-1]:
                continue
            if step:
                every = f"every {field.label}" if step == 1 else f"every {step} {field.label}s"
                parts.append("of " * bool(parts) + every)
            elif field is HOUR:
                parts.append(_hour_words(values, whole=bool(parts)))
            else:
                parts.append(f"{'of' if parts else 'at'} {field.label} {field.words(values)}")
        return " ".join(parts)


def _hour_words(hours: Values, whole: bool) -> str:
    if whole:
        return "during " + _listed([f"{run[0]:02}:00-{run[-1]:02}:59" for run in _runs(hours)])
    spans = [f"{run[0]:02}:00" + f" to {run[-1]:02}:00" * (len(run) > 1) for run in _runs(hours)]
    return f"on the hour at {_listed(spans)}"


def _repeat(time: datetime) -> int:
    """The seconds until the clock shows this time again, or 0."""
    return int(time.replace(fold=1).timestamp() - time.timestamp())


def _runs(values: Values) -> list[list[int]]:
    return [[value for _, value in run] for _, run in groupby(enumerate(values), lambda at: at[1] - at[0])]


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _split(expression: str) -> list[str]:
    texts = SHORTHANDS.get(expression.strip().lower(), expression).split()
    if not 5 <= len(texts) <= 7:
        raise _invalid(
            f"{expression[:60]!r} needs five fields (minute hour day month weekday), "
            f"six or seven (seconds first, year last), or one of {', '.join(SHORTHANDS)}"
        )
    return ["0"] * (len(texts) == 5) + texts + ["*"] * (len(texts) < 7)


def parse(expression: str) -> Cron:
    return Cron(*map(Field.parse, FIELDS, _split(expression)))


def refuse_numeric_weekdays(expression: str) -> None:
    """Files count from 1 = Sunday and Unix cron from 1 = Monday, so a typed number could mean either."""
    text = _split(expression)[5]
    if not NUMERIC_DAY.search(text):
        return
    unix = NUMERIC_DAY.sub(lambda day: str(int(day[0]) + 1), text)
    readings = {
        "as in Unix cron": _by_name(Field("weekday", range(1, 9), WEEKDAYS), unix),
        "as in schedules.toml": _by_name(WEEKDAY, text),
    }
    if offers := [f"{days} ({source})" for source, days in readings.items() if days]:
        raise _invalid(f"the weekday {text} is ambiguous as a number; write {' or '.join(offers)}")


def _by_name(field: Field, text: str) -> str:
    try:
        days = tuple(sorted({(day - 1) % 7 + 1 for day in field.parse(text)}))
    except DadError:
        return ""
    return ",".join("-".join(map(WEEKDAY.short, sorted({run[0], run[-1]}))) for run in _runs(days))
