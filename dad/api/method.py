"""How a method is declared: a model whose fields are its parameters and whose type argument is its answer."""

from typing import Annotated, ClassVar, Generic, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

Answer = TypeVar("Answer")
LONGEST_TEXT = 1 << 20


def _within_limit(text: str) -> str:
    if not text.strip():
        raise ValueError("the text is empty")
    if len(text.encode()) > LONGEST_TEXT:
        raise ValueError("the text is over the limit of 1 MiB; put it in a file and send the path")
    return text


Text = Annotated[str, AfterValidator(_within_limit)]
AgentName = Annotated[str, Field(description="An id, a unique name, a unique role name, or RUN/ROLE.")]
Environment = Annotated[
    dict[str, str] | None, Field(description="The client's environment, for the pane. Default: the daemon's.")
]


class Method(BaseModel, Generic[Answer]):
    """Served on the attach socket."""

    model_config = ConfigDict(defer_build=True, frozen=True, extra="forbid")
    method: ClassVar[str]
    blocks: ClassVar[bool] = False  # It only waits, so it ends when its client leaves.
    durable: ClassVar[bool] = True  # What it changes is on the disk before it answers.


class PaneMethod(Method[Answer], Generic[Answer]):
    """What a pane may do for itself: served on the hook socket too, once its token is checked."""

    pane: str
    token: str = ""
