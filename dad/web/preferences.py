"""What each browser chooses for itself. It is kept in a cookie, so that the first paint is right."""

from typing import Literal
from urllib.parse import unquote

from pydantic import BaseModel, Field, ValidationError

COOKIE = "dad-preferences"
ALL_HOSTS = "*"
ZOOMS = (75, 90, 100, 110, 125, 150, 175, 200, 250, 300)
COLUMNS = {
    "activity": "Doing now",
    "prompt": "Last prompt",
    "cli": "CLI",
    "model": "Model",
    "dir": "Directory",
    "tools": "Tools",
    "tokens": "Tokens",
    "context": "Context",
    "cost": "Cost",
    "active": "Last activity",
    "uptime": "Uptime",
}
Theme = Literal["system", "light", "dark"]


class Preferences(BaseModel, validate_assignment=True):
    theme: Theme = "system"
    zoom: int = Field(default=100, ge=ZOOMS[0], le=ZOOMS[-1])
    host: str = ALL_HOSTS
    columns: tuple[str, ...] = ("activity", "cli", "dir", "tokens", "uptime")

    @classmethod
    def read(cls, cookie: str) -> "Preferences":
        try:
            return cls.model_validate_json(unquote(cookie))
        except ValidationError:
            return cls()
