"""What training keeps on disk, a file for each finished piece, and can learn from again with no model."""

from typing import Literal

from pydantic import BaseModel

from reckon_methods.generation import Usage
from reckon_methods.navigation.draws import Draw
from reckon_methods.navigation.loop import Move


class Recording(BaseModel):
    """One graded attempt. `navigate` mines its hard questions with these, and `auto` learns from them."""

    format_version: Literal[1] = 1
    kind: Literal["navigator_attempt"] = "navigator_attempt"
    question: str
    draw: Draw
    correct: bool


class Episode(BaseModel):
    format_version: Literal[1] = 1
    kind: Literal["navigator_episode"] = "navigator_episode"
    question: str
    moves: list[Move]
    scores: list[float | None]
    """The PRM's score after each move but the last. There is none for an empty step, or one too long to score."""
    text: str
    correct: bool
    usage: Usage
    truncated: bool = False
    forced: bool = False
