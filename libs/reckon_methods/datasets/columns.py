"""The column names that the loader knows, each list in order of preference. A dot leads into a nested object."""

import re
import string
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

LETTERS = string.ascii_uppercase  # the choice letters that the grader reads

QUESTION = ("question", "problem", "prompt", "query")
CONVERSATION = ("messages", "conversations", "conversation", "chat")
OTHER_QUESTION = (
    *("question_stem", "question_text", "problem_text", "problem_statement", "sQuestion"),
    *CONVERSATION,
    *("instruction", "input", "inputs", "goal", "ctx", "startphrase", "sentence"),
)
# The other parts of a question, in the order in which the model gets them.
BEFORE_QUESTION = (
    *("system_prompt", "system_message", "task_prefix", "instruction", "instructions", "activity_label"),
    *("background", "scenario", "situation", "context", "contexts", "passage", "passages", "flores_passage"),
    *("paragraph", "article", "story", "narrative", "document", "premise", "premises", "body"),
    *("pre_text", "table_title", "table", "post_text"),
)
AFTER_QUESTION = ("input", "hypothesis", "conclusion")
IMAGE = ("image", "images", "image_1", "image_url", "decoded_image")

ANSWER = (
    *("answer", "final_answer", "correct_answer", "expected_answer", "gold_answer"),
    *("ground_truth", "gold", "gt", "target", "expected"),
)
NUMERIC_ANSWER = "answer_number"  # beside it, MGSM's `answer` is a worked solution
OTHER_ANSWER = (
    *("reward_model.ground_truth", "answer_key", "answer_idx", "answer_index", "correct_option", "correct_choice"),
    *("correct_index", "correct_answer_num", "cop", "reference_answer", "right_answer", "true_answer"),
    *("final_ans", "final_decision", "lSolutions"),
)
CHOICE_KEY = ("label", "correct", "key")  # answers only beside choices: `correct` is often a verdict
ACCEPTED_ANSWERS = (
    "answers",
    "golden_answers",
    "possible_answers",
    "correct_answers",
    "ideal",
    "targets",
    "answers_spans.spans",
)
ALIASES = ("aliases", "answer_aliases")
SOLUTION = ("solution", "gt_cot", "explanation")
RESPONSE = ("response", "completion", "output", "prediction")

CHOICES = ("choices", "options")
OTHER_CHOICES = ("question.choices", "endings", "answer_choices", "answer_options", "multiple_choice_targets")
SCORED_CHOICES = ("target_scores", "mc1_targets")
# One column for each choice: a prefix, then a letter or a number.
CHOICE_PREFIXES = ("", "option", "choice", "opt", "op", "alternative", "ending", "mc_answer")
ANSWER_PREFIXES = ("answer", "ans", "sol")  # these may also be several people's answers
CHOICE_SUFFIXES = (tuple(LETTERS), *(tuple(map(str, range(first, first + len(LETTERS)))) for first in (0, 1)))
WRONG_ANSWER_PREFIXES = ("incorrect_answer", "wrong_answer", "distractor")
WRONG_ANSWERS = ("incorrect_answers", "wrong_answers", "distractors")

_OF_ONE_DATA_SET = (
    *("unit", "is_multiple_answer"),  # OlympiadBench
    *("facts", "rationale"),  # StrategyQA, AQuA
    *("entry_point", "test", "canonical_solution"),  # HumanEval
    *("text", "test_list", "test_imports", "test_setup_code", "code"),  # MBPP
    *("question_content", "starter_code", "public_test_cases", "private_test_cases", "metadata"),  # LiveCodeBench
    *("system", "ability", "steps"),  # ShareGPT, verl, ProcessBench
)
_KNOWN = (
    *(QUESTION, OTHER_QUESTION, BEFORE_QUESTION, AFTER_QUESTION, IMAGE, RESPONSE, SOLUTION, _OF_ONE_DATA_SET),
    *(ANSWER, [NUMERIC_ANSWER], OTHER_ANSWER, CHOICE_KEY, ACCEPTED_ANSWERS, ALIASES),
    *(CHOICES, OTHER_CHOICES, SCORED_CHOICES, WRONG_ANSWERS, LETTERS),
    [
        prefix + suffix
        for prefix in (*CHOICE_PREFIXES[1:], *ANSWER_PREFIXES, *WRONG_ANSWER_PREFIXES)
        for suffix in chain(*CHOICE_SUFFIXES)
    ],
)
# What may follow a colon in --answer-column, to settle how ambiguous answers are read.
ANSWER_FORMATS = ("letter", "text", "from-0", "from-1", "decimal-comma", "decimal-point")


@dataclass(frozen=True)
class Columns:
    """The user's own column names or dotted paths. `question` and `choices` may be several, joined by commas."""

    question: str | None = None
    answer: str | None = None
    choices: str | None = None
    response: str | None = None

    def split_answer(self) -> tuple[str | None, str | None]:
        """Split `answer` into its column and its format: `key:from-1` gives `key` and `from-1`."""
        column, colon, answer_format = (self.answer or "").rpartition(":")
        return (column or None, answer_format) if colon and answer_format in ANSWER_FORMATS else (self.answer, None)

    def get_names(self) -> list[str]:
        """List every name that the flags may stand for."""
        flags = (self.question, self.split_answer()[0], self.choices, self.response)
        return [name for flag in flags if flag for name in (flag, *flag.split(",")) if name.strip()]

    def wanted_keys(self) -> frozenset[str]:
        """The key of every column that may be read. The others are left alone, whatever they hold."""
        return get_column_keys(*self.get_names(), *chain(*_KNOWN))


NO_FLAGS = Columns()


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """What "Final Answer", " final_answer" and "finalAnswer" have in common."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", name).rstrip(":*").casefold() or name.strip()


def get_column_keys(*names: str) -> frozenset[str]:
    """Return the key of each name, and of every column in which a dotted path may start."""
    paths = [column_key(name).split(".") for name in names]
    return frozenset(".".join(path[:length]) for path in paths for length in range(1, len(path) + 1))


@lru_cache(maxsize=4096)
def is_named(column: str | None, *names: str) -> bool:
    """Return whether `column` is one of `names`, however it is spelled."""
    return column is not None and column_key(column) in map(column_key, names)
