"""Reads questions, responses and step labels from files and Hugging Face data sets."""

from reckon_methods.datasets.code_tests import CodeTests, passes_tests
from reckon_methods.datasets.columns import Columns
from reckon_methods.datasets.examples import Example, load_examples
from reckon_methods.datasets.responses import Response, load_responses
from reckon_methods.datasets.sources import read_table, shown_name
from reckon_methods.datasets.step_labels import LabelledSolution, holds_step_labels, load_step_labels
from reckon_methods.datasets.table import DataError, Table

__all__ = [
    "CodeTests",
    "Columns",
    "DataError",
    "Example",
    "LabelledSolution",
    "Response",
    "Table",
    "holds_step_labels",
    "load_examples",
    "load_responses",
    "load_step_labels",
    "passes_tests",
    "read_table",
    "shown_name",
]
