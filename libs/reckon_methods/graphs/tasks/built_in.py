"""The paper's five tasks."""

from reckon_methods.graphs.tasks.documents import MergeDocuments
from reckon_methods.graphs.tasks.intersection import Intersect
from reckon_methods.graphs.tasks.keywords import Keywords
from reckon_methods.graphs.tasks.sorting import Sort
from reckon_methods.graphs.tasks.sums import Sum
from reckon_methods.graphs.tasks.task import Task

BUILT_IN: dict[str, Task] = {task.name: task for task in (Sum(), Sort(), Intersect(), Keywords(), MergeDocuments())}
