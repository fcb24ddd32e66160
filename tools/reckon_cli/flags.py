"""The flags that commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

Json = Annotated[bool, Parameter(name="--json", help="Print one JSON document.", show_default=False)]
SettingsFile = Annotated[Path | None, Parameter(help="A TOML file of settings.")]
Server = Annotated[str | None, Parameter(help="HOST:PORT of a deployed Reckon. Otherwise it runs in this process.")]
ModelName = Annotated[str | None, Parameter(help="A Hugging Face model or folder, or a name that the server has.")]
BaseUrl = Annotated[str | None, Parameter(help="vLLM or another OpenAI-compatible server: http://host:8000/v1.")]
Column = Annotated[str | None, Parameter(group="Columns, where they are not recognised: a name or a dotted path")]
Prm = Annotated[str | None, Parameter(help="A process reward model, or `judge` (the default) for the model itself.")]
_POLICY_HELP = (
    "What steers auto or navigate: NAME[@VERSION], training's --out, random, or blocks such as reason+refine."
)


@Parameter(name="*", group="Where the model runs")
@dataclass(frozen=True)
class Where:
    model: ModelName = None
    base_url: BaseUrl = None
    server: Server = None
    prm: Prm = None
    settings: SettingsFile = None


@Parameter(name="*")
@dataclass(frozen=True)
class Reach:
    """For a command that calls no model."""

    server: Server = None
    settings: SettingsFile = None


@Parameter(name="*", group="How to solve")
@dataclass(frozen=True)
class How:
    effort: Annotated[str | None, Parameter(help="What auto will pay: low, medium (the default) or high.")] = None
    policy: Annotated[str | None, Parameter(help=_POLICY_HELP)] = None
    max_tokens: Annotated[int | None, Parameter(help="The most output tokens over all of a request's calls.")] = None
    attempt_tokens: Annotated[int | None, Parameter(help="The most output tokens in one attempt.")] = None
    samples: Annotated[int | None, Parameter(help="The most attempts to draw (8), or tree's width (4).")] = None
    sample_with: Annotated[str | None, Parameter(help="What vote and best-of draw: cot (the default) or tools.")] = None
    confidence: Annotated[float | None, Parameter(help="How sure vote must be to stop (0.85); 1 never stops.")] = None
    beam: Annotated[int | None, Parameter(help="Partial solutions that tree keeps (2).")] = None
    corrections: Annotated[int | None, Parameter(help="How often a failed block is written again (4).")] = None
    code_rounds: Annotated[int | None, Parameter(help="The most blocks in one attempt (5).")] = None
    shots: Annotated[str | None, Parameter(help="Worked examples: 1 to 4 built-in ones, or a data file.")] = None
    system: Annotated[str | None, Parameter(help="A system prompt.")] = None
    adapter: Annotated[str | None, Parameter(help="A LoRA adapter: NAME, NAME@VERSION, or none.")] = None
    temperature: Annotated[float | None, Parameter(help="Default 0 for one attempt, and 0.6 for samples.")] = None
    top_p: Annotated[float | None, Parameter(help="Sample among the tokens that hold this much probability.")] = None
    seed: Annotated[int | None, Parameter(help="Makes sampling repeatable.")] = None
