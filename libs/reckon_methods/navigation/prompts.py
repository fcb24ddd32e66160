"""The words of RLoT's blocks and ratings."""

OPENING = "{question}\n\nWe will work on this in numbered steps."

REASON = "Write the next step only. Do its calculation, and stop."
REFINE = "Check the last step for mistakes, and write it again correctly. Go no further."

LIST_SUBTASKS = "List the smaller questions that must be answered next, at most {most}, one line each. Do not answer."
SUBTASKS_LEAD = "Questions:\n1."
SOLVE_SUBTASK = "Answer this in a sentence or two: {subtask}"
SUMMARISE = "Sum up the results of those questions in a sentence or two."
DECOMPOSED = "Split what is left into smaller questions, answer them, and give the results."

LIST_PLANS = "List three different plans for going on from here, one line each. Do not carry them out."
PLANS_LEAD = "Three different plans:\n1."
PICK_PLAN = "Which plan is the most promising? Give its number."
FOLLOW_PLAN = "Follow this plan: {plan}\n\n" + REASON

FINISH = "Finish the solution briefly, and put the final answer in \\boxed{}."

# In the order of the paper's state vector.
ASPECTS = {
    "follows": "It follows from the problem.",
    "clear": "It is clear enough to build on.",
    "calculated": "Its arithmetic is right.",
    "hard": "Hard work remains.",
    "open": "Several methods are open from here.",
    "near": "The final answer is within direct reach.",
    "known": "All that it needs is already known.",
}
RATER = (
    "You rate the latest step of a solution, or the problem itself if there is no step yet, on seven statements:\n"
    + "".join(f"- {statement}\n" for statement in ASPECTS.values())
    + "Reply with seven digits in a row, one for each statement in that order: 1 for no, 2 for unsure, 3 for yes."
)
RATE = "Your seven digits:"
