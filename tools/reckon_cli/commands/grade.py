from reckon_cli.flags import Column, Json


def grade(
    file: str,
    /,
    *,
    response_column: Column = None,
    answer_column: Column = None,
    choices_column: Column = None,
    as_json: Json = False,
) -> None:
    """Grade responses against their expected answers.

    Parameters
    ----------
    file
        JSON Lines, JSON, CSV, Excel or Parquet, with `response` and `answer` in each row.
    """
    from reckon_cli import output
    from reckon_methods.answers import Grader
    from reckon_methods.datasets import Columns, load_responses
    from reckon_methods.evaluation.grading import describe_ungradable_golds, get_gold

    responses = load_responses(file, Columns(answer=answer_column, choices=choices_column, response=response_column))
    with Grader() as grader:
        graded = [(row, grader.grade(row.response, get_gold(row))) for row in responses]
    correct_count = sum(verdict.correct is True for _, verdict in graded)
    timeout_count = sum(verdict.correct is None for _, verdict in graded)
    total = len(graded) - timeout_count
    notes = [note] if (note := describe_ungradable_golds(responses)) else []
    if as_json:
        rows = [
            {"line": row.line, "extracted": verdict.extracted, "answer": row.gold, "correct": verdict.correct}
            for row, verdict in graded
        ]
        counts = {"total": total, "correct": correct_count, "grader_timeouts": timeout_count}
        output.print_json(counts | {"notes": notes, "rows": rows})
        return
    for row, verdict in graded:
        if not verdict.correct:
            suffix = "; the grader timed out" if verdict.correct is None else ""
            print(
                output.plain(f"line {row.line}: found {verdict.stated!r}, expected {get_gold(row).full_text!r}{suffix}")
            )
    for note in notes:
        print(note)
    print(f"{correct_count} of {total} correct" + (f"; grader timeouts: {timeout_count}" if timeout_count else ""))
