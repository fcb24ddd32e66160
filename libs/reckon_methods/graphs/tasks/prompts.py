"""Each operation's instruction and its worked examples. Changing one means calibrating again."""

from collections.abc import Sequence


def numbered(parts: Sequence[str]) -> str:
    return "\n\n".join(f"Text {number}:\n{part}" for number, part in enumerate(parts, 1))


SUM = (
    "Add the numbers. Reply with the total alone.",
    (
        ("4+9=", "13"),
        ("27+38=", "65"),
        ("6+0+7=", "13"),
        ("64+75=", "139"),
        ("8+23=", "31"),
        ("92+67=", "159"),
        ("2+8+5+3=", "18"),
        ("78+83=", "161"),
    ),
)

SORT = (
    "Sort the numbers from smallest to largest. Keep every repeat. Reply with the list alone.",
    (
        ("[5, 2, 9, 2]", "[2, 2, 5, 9]"),
        ("[1, 4, 4, 8, 0, 4, 6, 9]", "[0, 1, 4, 4, 4, 6, 8, 9]"),
        ("[3, 7, 7, 0, 3, 5]", "[0, 3, 3, 5, 7, 7]"),
        ("[0, 0, 2, 6, 1, 2, 2, 7]", "[0, 0, 1, 2, 2, 2, 6, 7]"),
    ),
)

INTERSECT = (
    "List the numbers that are in both A and B. Reply with the list alone.",
    (
        ("A = [12, 40, 7, 33]\nB = [33, 5, 12, 61]", "[12, 33]"),
        ("A = [8, 51, 26]\nB = [19, 4, 62]", "[]"),
        ("A = [3, 58, 21, 44]\nB = [17, 21, 9, 30]", "[21]"),
        ("A = [14, 2, 37, 60]\nB = [41, 6, 25, 13]", "[]"),
        ("A = [29, 10]\nB = [47, 11]", "[]"),
    ),
)

# A small model that is asked for the counts alone misses names, and takes other numbers for counts.
LISTED = "Countries:"
COUNT = (
    "List every country name in the text, in order. Then count each.",
    (
        ("The road was long, and they reached the inn only after dark.", f"{LISTED} none\nnone"),
        ("After three weeks in Ghana, the nurse still had not found", f"{LISTED} Ghana\nGhana: 1"),
        (
            "She flew from Cuba to Portugal, then sent her friend a card from Portugal.",
            f"{LISTED} Cuba, Portugal, Portugal\nCuba: 1, Portugal: 2",
        ),
        ("said that the tea of Sri Lanka is the best,", f"{LISTED} Sri Lanka\nSri Lanka: 1"),
        (
            "The farmers of Ukraine told their cousins in Sweden about two good harvests.",
            f"{LISTED} Ukraine, Sweden\nUkraine: 1, Sweden: 1",
        ),
        ("The hills of Nepal made the tailor think of home.", f"{LISTED} Nepal\nNepal: 1"),
    ),
)

ADD_COUNTS = (
    "Work out the sum on each line. Reply with each name and its total.",
    (
        ("Ghana: 1+2", "Ghana: 3"),
        ("Cuba: 1+1\nSweden: 3+1+2\nSri Lanka: 1+1+1", "Cuba: 2\nSweden: 6\nSri Lanka: 3"),
        ("Portugal: 14+9\nUkraine: 2+1+1+1", "Portugal: 23\nUkraine: 5"),
    ),
)

MERGE = (
    "Merge the texts into one. Keep every sentence in its own words, but where a sentence appears twice, write it "
    "once. Reply with the merged text alone.",
    (
        (
            numbered(["The pool is heated. Towels cost a euro.", "Children swim free. The pool is heated."]),
            "The pool is heated. Towels cost a euro. Children swim free.",
        ),
        (
            numbered(["Trains leave hourly. Tickets are sold on board.", "Seats cannot be reserved. Tea is served."]),
            "Trains leave hourly. Tickets are sold on board. Seats cannot be reserved. Tea is served.",
        ),
        (
            numbered(
                [
                    "Rent is due monthly. Pets need consent. Keys stay with us.",
                    "Keys stay with us. Rent is due monthly. Smoking is banned.",
                ]
            ),
            "Rent is due monthly. Pets need consent. Keys stay with us. Smoking is banned.",
        ),
    ),
)

# Only the paper's mode has these.
SPLIT_LIST = (
    "Cut the list into two halves, and change nothing else. Reply with the two lists alone.",
    (("[4, 0, 7, 7, 2, 9]", "[4, 0, 7]\n[7, 2, 9]"), ("[8, 1, 5]", "[8, 1]\n[5]")),
)
SPLIT_TEXT = (
    "Cut the text into two halves, and change nothing else. Reply with each half on a line.",
    (
        (
            "The ferry left late. Nobody on board seemed to mind.",
            "The ferry left late.\nNobody on board seemed to mind.",
        ),
    ),
)
CONCATENATE = (
    "Join the two lists, in their order. Reply with the list alone.",
    (("[12]\n[7]", "[12, 7]"), ("[20, 9]\n[15, 31]", "[20, 9, 15, 31]")),
)
IMPROVE = "Write the text again with nothing said twice and nothing left out. Reply with the text alone."

# A user's task gets one of these after its own prompt.
NONE = "none"
REPLY_FORMS = {
    "list": f"Reply with one item on each line and nothing else. If there are no items, reply with {NONE}.",
    "number": "Reply with the number alone.",
    "text": "Reply with that text alone.",
}
