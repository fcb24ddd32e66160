"""Reads the letters of multiple-choice answers, alone or in a sentence."""

import re

_OPTION = r"(?i:option|choice|letter|选项)"
_LETTER = re.compile(rf"(?:{_OPTION} ?)?(?:[(\[]? ?([a-jA-Z]) ?[)\]]?|\(([k-z])\))")
_SPECIES = r" [a-z]{3,}+$"  # "E. coli"
_WORD = r"(?!sqrt|sin|cos|tan|log|exp)[^\W\d]{3}"
# What follows a label is no formula ("(A) + (B)"), hedge ("(A) or (B)") or initial ("J. K. Rowling").
_OPTION_TEXT = r"(?![-+*/=^] \W?\w\b|or |and |\(?[A-Z](?:[.)]|$)).+"
_LABELLED = re.compile(
    rf"(?:{_OPTION} ?)?(?:\(?([A-Z])\)[.:]? |\[([A-Z])\] |\(?([a-j])\) (?=\d|{_WORD})|([A-J]): "
    rf"|([A-J])\.(?!{_SPECIES}) "
    rf"|([a-j])\.(?!{_SPECIES}| \d{{3,4}}\b) |([A-J])(?: [-—]+ |—| (?=\())(?=\(?{_WORD})){_OPTION_TEXT}"
)
# Further forms that are safe to read only where a letter is expected: "C. iron", "C - 12", "K: 5", "iron (C)".
_LOOSELY_LABELLED = re.compile(
    rf"(?:{_OPTION} ?)?(?:([A-Za-z])(?:[.:,] ?+(?![a-zA-Z]\b)|\) ?+| ?= ?+(?=-?\d)"
    rf"| ?[-—]++ ?+(?![a-zA-Z]\b)| (?=[(\d])){_OPTION_TEXT}"
    rf"|(?:(?!\([A-Z]\)).){{1,200}} \((?:{_OPTION} )?([A-Z])\))"
)
_ITEM = r"\(?[A-Z]\)?"
_LETTER_LIST = rf"{_ITEM}(?:(?: ?[,;&和] ?(?:and )?| (?:and|und|et|y) ){_ITEM}(?![\w'])){{1,25}}+"
_LETTER_SET = re.compile(rf"(?:{_OPTION}s? )?({_LETTER_LIST}|[A-J](?: [A-J])++|[A-J]{{2,10}})")

_END = r"(?:$|[.:);](?: |$)|, (?![A-Z]\b)| [-—(]+ ?\w| (?:because|since|is (?:the )?(?:correct|right|best))\b)"
_LEADING = re.compile(rf"(?:{_OPTION} )?(?:\(([A-Za-z])\)|(?![A-Z]\.(?:{_SPECIES}| [A-Z]\.))([A-J])){_END}")
_LEADING_WHERE_EXPECTED = re.compile(rf"(?:{_OPTION} )?(?:\(([A-Za-z])\)|([A-Za-z])){_END}")

# A capital letter that is not the article, the pronoun, an initial or part of a formula or a hedge.
_STANDALONE = (
    rf"(?P<letter>{_LETTER_LIST}|[A-J]{{2,5}}\b(?! \w)|\([A-Za-z]\)|(?![AI] (?!because|since|as\b|is\b)[a-z])[A-Z]"
    rf"|(?<=option )[a-j]|(?<=choice )[a-j])(?![\w'(^]| ?[=+*/<>]| or \W?[A-Z]\b|\. [a-z])"
)
_SELECTED = re.compile(
    r"(?:(?<!not )(?<!n't )(?<!never )(?i:\b(?:(?:go|going|went|stick|sticking|settle|settling) (?:with|for|on)"
    r"|pick(?:ing)?|choos(?:e|ing)|chose|select(?:ing)?|opt for|vote for|I(?:'d| would|'ll| will) (?:say|take|answer)"
    r"|lean(?:ing)? towards?|(?:that|which|this) leaves|(?:pick|choice|option|selection|guess|answer) (?:is|would be)"
    r"|(?:so|therefore|thus|hence),? it (?:is|must be|has to be)"
    r"|(?:options|choices|answers) are|wähle|choisis|elijo|escolho|scelgo|выбираю)):? "
    r"|(?<!不)(?<!不能)[选選][择项]?[是为]?:? ?)"
    rf"(?:{_OPTION}s? )?{_STANDALONE}"
)
_PRAISED = re.compile(
    rf"(?<![\w'])(?<!or ){_STANDALONE} (?:(?:is|are|seems|looks|must be|should be) (?:to be )?(?:the |my |our )?"
    r"(?:only |most )?(?:correct|right|best|answer|choice|pick|likely|plausible)(?![\w-])"
    r"|fits\b|is the one\W*$|it is\W*$|ist richtig|正确)"
)
_MENTIONED = re.compile(
    r"(?<!not )(?<!out )(?<!eliminate )(?<!than )(?<!unlike )"
    rf"(?:{_OPTION} \(?([A-Z])\b|(?<!\w)(?<!option )\(([A-Z])\)"
    r"|(?:\b(?:is|be|[Ii]t's|[Aa]nswer -|matches|corresponds to|[Ss]o,?|[Tt]herefore,?|[Hh]ence,?|[Tt]hus,?)|:)"
    r" ([A-Z])(?=$|[.,):]))"
    r"(?!\)? (?:is (?:not|wrong|incorrect|false|too)|fails|does not|doesn't|cannot))"
)
# After "We choose N" or "Shop A is the best", this shows that the letter is a name and the result is a number.
_FURTHER_WORKING = re.compile(r"(?!,? ?(?:\(|because|since|as\b|which))\D*\d")
_ABSTENTION = re.compile(
    r"\b(?:(?:none|neither) of (?:the (?:\w+ )?(?:above|options|choices|answers)|these|them)(?! (?:but|except|other))"
    r"|all of the above|not (?:listed|among the|one of the (?:options|choices))|cannot be determined"
    r"|no (?:option|choice) (?:is|fits|matches))|以上都不\w",
    re.IGNORECASE,
)


def read_choice(text: str) -> str | None:
    """Read the letter of "C", "(c)", "option C", "C) 42" or "C - iron oxide"."""
    return _get_letter(_LETTER.fullmatch(text) or _LABELLED.match(text))


def read_expected_choice(text: str) -> str | None:
    """Read the letters where the question is known to be multiple choice, which admits more forms."""
    if read_letter_set(letters := text.strip("\\{}[] ").upper() if "," in text else text):
        return letters
    return read_choice(text) or _get_letter(_LOOSELY_LABELLED.fullmatch(text))


def read_letter_set(text: str) -> str | None:
    """Read the letters of "B, D", "(B) and (D)" or "BD", in their written order."""
    match = _LETTER_SET.fullmatch(text) if len(text) < 200 else None
    letters = "".join(re.findall("[A-Z]", match[1])) if match else ""
    return letters if letters and len(set(letters)) == len(letters) else None


def are_different_names(a: str, b: str) -> bool:
    """Decide whether two labelled answers are names that share an initial, as "A. Lincoln" and "A. Einstein" are."""
    names = [re.fullmatch(r"[A-Za-z]\. ([^\W\d]+(?:[ -][^\W\d]+)?)", text) for text in (a, b)]
    words = [set(name[1].casefold().split()) for name in names if name]
    return len(words) == 2 and not words[0] & words[1]


def find_leading_letter(opening: str, *, is_expected: bool) -> str | None:
    """Find the letter that a sentence opens with: "C, because ..."."""
    return _get_letter((_LEADING_WHERE_EXPECTED if is_expected else _LEADING).match(opening))


def find_selected_letter(sentence: str, *, is_expected: bool = True) -> str | None:
    """Find the letters that a sentence selects outright: "I would go with C", "B is the best"."""
    matches = [*_SELECTED.finditer(sentence)] or [*_PRAISED.finditer(sentence)]
    if not matches:
        return None
    letters = matches[-1]["letter"]
    if not is_expected and _FURTHER_WORKING.match(sentence, matches[-1].end()):
        return None
    return read_choice(letters) or letters


def find_mentioned_letter(sentence: str) -> str | None:
    """Find the only letter that a sentence names as an option without rejecting it."""
    letters = {"".join(groups) for groups in _MENTIONED.findall(sentence)}
    return letters.pop() if len(letters) == 1 else None


def find_abstention(sentence: str) -> str | None:
    """Find a phrase that selects no single option, such as "none of the above"."""
    match = _ABSTENTION.search(sentence)
    return match[0] if match else None


def _get_letter(match: re.Match[str] | None) -> str | None:
    return match[match.lastindex or 0].upper() if match else None
