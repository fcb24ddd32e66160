"""Finds the answer in a reply, and decides whether two answers mean the same."""

from reckon_methods.answers.extract import extract_answer, states_an_answer
from reckon_methods.answers.gold import Gold, normalise_gold, parse_gold
from reckon_methods.answers.grader import Grader, Verdict
from reckon_methods.answers.thinking import Reply, split_thinking
from reckon_methods.answers.worker import GraderError

__all__ = [
    "Gold",
    "Grader",
    "GraderError",
    "Reply",
    "Verdict",
    "extract_answer",
    "normalise_gold",
    "parse_gold",
    "split_thinking",
    "states_an_answer",
]
