"""Takes SmolLM2-135M-Instruct through TIRGen, the cold start and RL, and measures it after each."""

import json
import tomllib
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import cyclopts

from demo import curve
from demo.problems import problems
from demo.stages import Stages
from reckon_methods.evaluation.statistics import paired_interval
from reckon_methods.evaluation.traces import Trace
from reckon_methods.run_directory import RunDirectory
from reckon_methods.storage import write_atomically

_RECIPES = Path(__file__).parents[2] / "recipes" / "demo"
_TO_WRITE, _TO_PRACTISE, _HELD_OUT_SEEN, _HELD_OUT_UNSEEN = 128, 2000, 160, 80


def main(out: Path, /, *, controls: bool = False) -> None:
    """Run it again to resume. `--controls` adds RL with no step level, and the cold start continued for as long."""
    stages = Stages(out)
    held_out = [
        *islice(problems("held out"), _HELD_OUT_SEEN),
        *islice(problems("unseen", unseen=True), _HELD_OUT_UNSEEN),
    ]
    test = _write(out / "held-out.jsonl", held_out)
    to_write = _write(out / "tirgen-questions.jsonl", islice(problems("tirgen"), _TO_WRITE))
    to_practise = _write(out / "rl-questions.jsonl", islice(problems("rl"), _TO_PRACTISE))

    written = stages.run("tirgen", "train", "tirgen", to_write, "--config", _RECIPES / "tirgen.toml")
    cold_start = ("train", "sft", written["data"], "--config", _RECIPES / "sft.toml")
    reinforce = ("train", "rl", to_practise, "--start", out / "sft", "--config")
    trained = {"sft": stages.run("sft", *cold_start), "rl": stages.run("rl", *reinforce, _RECIPES / "rl.toml")}
    sft_recipe = tomllib.loads((_RECIPES / "sft.toml").read_text(encoding="utf-8"))
    if controls:
        recipe = out / "rl-no-step-level.toml"
        write_atomically(recipe, (_RECIPES / "rl.toml").read_text(encoding="utf-8") + "step_level = false\n")
        trained["rl-no-step-level"] = stages.run("rl-no-step-level", *reinforce, recipe)
        epochs = sft_recipe["epochs"] * trained["rl"]["metrics"]["seconds"] / trained["sft"]["metrics"]["seconds"]
        trained["sft-continued"] = stages.run("sft-continued", *cold_start, "--start", out / "sft", "--epochs", epochs)

    models = {"base": sft_recipe["model"]} | {name: result["model"] for name, result in trained.items()}
    scores = _measure(stages, out, test, models)
    result = {
        "format_version": 1,
        **{name: scores[name]["accuracy"] for name in ("base", "sft", "rl")},
        "held_out": scores,
        "tirgen": written["metrics"],
        "seconds": {name: round(stage["seconds"]) for name, stage in stages.done.items()},
    }
    write_atomically(out / "result.json", json.dumps(result, indent=2))
    write_atomically(out / "curve.svg", curve.draw(out, scores))
    for name, score in scores.items():
        print(f"{name:18}{score['accuracy']:7.1%}   in unseen wordings {score['unseen_wordings']:6.1%}")
    print(f"Wrote {out / 'result.json'} and {out / 'curve.svg'}")


def _measure(stages: Stages, out: Path, test: Path, models: dict[str, str]) -> dict[str, Any]:
    scores, marks = {}, {}
    for name, model in models.items():
        flags = ("--strategy", "tools", "--model", model, "--max-tokens", 300, "--concurrency", 64)
        found = stages.run(f"eval-{name}", "eval", test, *flags)["strategies"]["tools"]
        marks[name] = [bool(trace.correct) for trace in RunDirectory(out / f"eval-{name}").load_all("tools", Trace)]
        scores[name] = {key: found[key] for key in ("total", "correct", "accuracy", "interval")} | {
            "seen_wordings": fmean(marks[name][:_HELD_OUT_SEEN]),
            "unseen_wordings": fmean(marks[name][_HELD_OUT_SEEN:]),
        }
    for name in marks.keys() - {"rl"}:
        scores[name]["rl_gain_interval"] = paired_interval(
            [a - b for a, b in zip(marks["rl"], marks[name], strict=True)]
        )
    return scores


def _write(path: Path, rows: Iterable[dict[str, str]]) -> Path:
    write_atomically(path, "".join(f"{json.dumps(row)}\n" for row in rows))
    return path


if __name__ == "__main__":
    cyclopts.run(main)
