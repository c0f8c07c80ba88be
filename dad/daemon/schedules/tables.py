"""What the deck remembers of schedules."""

from dad.core.schedules import IN_PLAY, Fire, Timetable
from dad.daemon.state import Table

TIMETABLES = Table("timetables", Timetable, public=False)
FIRES = Table("fires", Fire, live=lambda fire: fire.state in IN_PLAY, owner=lambda fire: fire.schedule)
