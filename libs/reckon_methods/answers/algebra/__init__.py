"""What runs inside the grader's worker process. Only that process may import these modules."""
