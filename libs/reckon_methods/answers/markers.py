"""Finds the answer that a reply announces: "#### 7", "The answer is 7", "Answer: 7", "A: 7"."""

import re
from collections import deque

from reckon_methods.answers.choices import find_abstention
from reckon_methods.answers.notation import MAX_ANSWER_LENGTH, tidy
from reckon_methods.answers.numerals import read_number
from reckon_methods.answers.plain import Kind, kind_of
from reckon_methods.answers.prose import leading_word, sentences_of, short_phrase, stated_in, whole_value
from reckon_methods.answers.sentences import MATH_SPAN, remove_exclamation_mark

_NUMBERED_HEADING = r" ?\d{1,2}[.)] +\W{0,2}[A-Za-z][^\n]{0,80}(?<!\.)(?:\n|$)"
_HASHES = re.compile(rf"####(?<!#####)(?!#|{_NUMBERED_HEADING})")
_ANNOUNCEMENT = re.compile(
    r"""(?P<verb>\b(?i:answer(?:\ to\ [^.\n]{1,120}?)?|answers|correct\ (?:option|choice)s?)\*{0,2}
            \ (?i:is|are|would\ be|should\ be|must\ be|will\ be)\b(?:\*{0,2}\ ?:)?
          | \b(?i:(?:antwort|antwoord|réponse|respuesta|resposta|risposta)(?:\ (?:final|corre[ct]|giust)\w{0,3})?
                \ (?:ist|lautet|is|est|es|é|è)|ответ\ [-—]|jawabannya\ adalah)(?!\w):?
          | (?:答案|正确选项)(?:应该?|就)?[是为為]:? | (?:答え|正解)は | 정?답은 )
      | \b(?i:answer|antwort|antwoord|réponse|respuesta|resposta|risposta|ответ|odpowiedź|cevap|jawaban)
            (?:\ finale?)?\*{0,2}\s?[:=]
      | (?:答案?|答え|정?답|उत्तर|الإجابة|الجواب)\*{0,2}\ ?[:】]
      | ^[\#*\ ]{0,8}(?i:(?:final\ )?answer)\*{0,2}\ {0,3}\r?$
      | ^A:(?![^\n]{0,400}\n{1,2}B:)
      | <answer>""",
    re.MULTILINE | re.VERBOSE,
)
_FILLER = re.compile(
    r"(?:(?:therefore|thus|then|indeed|simply|just|about|approximately|exactly|"
    r"likely|clearly|probably|actually),? |≈ ?|la (?=[A-Z]\W*$))+",
    re.I,
)
_DENIAL = re.compile(r"(?:not|neither|never|wrong|incorrect|correct|right|unknown|unclear)\b", re.IGNORECASE)
_EXPLANATION = re.compile(
    r",? (?:because|since|as|which|so|but|where|when|given|and not|and the|not)\b"
    r"| \((?=[a-z]{2})|; [a-z]{2}| — "
)
# With no comma these may only carry the clause on: "Sam did" is no answer in "Sam did not hit 9 balls".
_SAME_CLAUSE = re.compile(r" (?:not|and the|as|so|but|where|when|given)\b.*\d")
_DISPLAY_MATH = re.compile(r"\\\[.{1,2000}?\\\]|\$\$.{1,2000}?\$\$", re.DOTALL)
_JSON_FIELD = re.compile(r'"(?:final_)?answer": ?(?:"([^"\n]{1,400})"|(-?\d[\d.e+-]*|true|false))')
_CUES = ("nswer", "NSWER", "orrect", "ORRECT", "A:", "ntwo", "espuesta", "sposta", "evap", "awaban")
_NEXT_QUESTION = re.compile(
    r"\b(?:Question|Problem|Q|Human|User|Exercise)(?: \d+)?\*{0,2}:|<\|\w{1,30}\|>|\d[^.?\n]{0,200}\?\s"
)
_HYPOTHETICAL = re.compile(
    r"\b(?:if|otherwise|would|note|wrong|incorrect|earlier|previous|answer to|approx\w*|about)\b|≈", re.I
)
_MOST_MARKERS = 16


def hashed_answer(text: str) -> str | None:
    for marker in reversed(deque(_HASHES.finditer(text), maxlen=_MOST_MARKERS)):
        sentences = sentences_of(_line_after(marker))
        if sentences and (value := whole_value(sentences[0])):
            return value
    return None


def announced_answer(text: str, kind: Kind) -> str | None:
    # Skipping to the first line with a cue is far cheaper than running the patterns over a whole solution.
    cues = [at for cue in _CUES if (at := text.find(cue)) >= 0] if text.isascii() else [0]
    if not cues:
        return None
    text = text[text.rfind("\n", 0, min(cues)) + 1 :]
    if fields := _JSON_FIELD.findall(text):
        return tidy("".join(fields[-1]))
    for marker in reversed(deque(_ANNOUNCEMENT.finditer(text), maxlen=_MOST_MARKERS)):
        line = _line_after(marker)
        if kind is not Kind.NUMBER and (abstention := find_abstention(line[:30])) and not leading_word(line, kind):
            return abstention
        if kind is Kind.CHOICE and (named := re.match(r"\((?!(?i:option|choice))(\w{2,}+ [^()]*)\)\W*$", line)):
            return named[1]  # an option's text in place of its letter
        if not (sentences := sentences_of(line)) or _DENIAL.match(line):
            continue
        first = sentences[0][filler.end() :] if (filler := _FILLER.match(sentences[0])) else sentences[0]
        # After "Answer:" a whole solution may follow, and then its first sentence is not its result.
        is_final = bool(marker["verb"]) or text[marker.end() :].strip().endswith(sentences[0])
        if value := _value_of(first, kind, is_final):
            return value
    return None


def find_revised_answer(text_after_box: str, kind: Kind) -> str | None:
    """Find an announcement that replaces an earlier box. It must be unconditional, and state nothing but a value."""
    if len(text_after_box) < len("A: 1"):
        return None
    text = _NEXT_QUESTION.split(text_after_box, maxsplit=1)[0]
    markers = [*deque(_HASHES.finditer(text), _MOST_MARKERS), *deque(_ANNOUNCEMENT.finditer(text), _MOST_MARKERS)]
    for marker in sorted(markers, key=lambda marker: -marker.start()):
        lead = re.split(r"\n|\. |\bso (?=the final)", text[max(0, marker.start() - 200) : marker.end()])[-1]
        if not (sentences := sentences_of(_line_after(marker))) or _HYPOTHETICAL.search(lead + sentences[0][:16]):
            continue
        claim = remove_exclamation_mark(_EXPLANATION.split(sentences[0], maxsplit=1)[0])
        value = leading_word(sentences[0], kind) or whole_value(claim)
        if not value and kind is not Kind.NUMBER and "final" in lead.lower() and claim[:1].isupper():
            value = short_phrase(claim)
        if not value and "final" in lead.lower() and len(re.findall(r"\d[\d.,/]*", sentences[0])) == 1:
            value = stated_in(claim, kind)
        if value := value or (find_abstention(claim) if kind is Kind.CHOICE else None):
            return value
    return None


def find_announced_text(text: str) -> str | None:
    """Find everything that follows the last announcement."""
    markers = deque(_ANNOUNCEMENT.finditer(text), maxlen=1)
    return text[markers[0].end() :].partition("</answer>")[0].strip("* \n") if markers else None


def _line_after(marker: re.Match[str]) -> str:
    rest = marker.string[marker.end() : marker.end() + 2 * MAX_ANSWER_LENGTH].partition("</answer>")[0]
    if re.match(r"\W*?\n *1\. \S", rest[:40]):  # a numbered solution follows
        return ""
    rest = re.sub(r"^(?:\*\*|\})(?=\s)", "", rest).lstrip()
    if display := _DISPLAY_MATH.match(rest):
        return " ".join(display[0].split())
    return re.sub(r" ?(?:です|입니다|이다)", "", rest.partition("\n")[0])


def _value_of(sentence: str, kind: Kind, is_final: bool) -> str | None:
    if word := leading_word(sentence, kind):
        return word
    claim = _EXPLANATION.split(sentence, maxsplit=1)[0]
    if value := whole_value(remove_exclamation_mark(claim)):
        if "\\" not in claim[:2] and not MATH_SPAN.match(claim):
            value = re.sub(r"(?<=\d) ([mgshLNJWVK])$", r" \\text{\1}", value)  # in prose, "5 m" is five metres
        if kind not in (Kind.CHOICE, Kind.VERDICT) or kind_of(value) is kind:
            return value if is_final or not _starts_a_solution(value) else None
        return stated_in(sentence, kind) or value
    if re.match(r"\W{0,4}(?:\d[\d.,]*|[A-Z])\W{0,2} (?:or|oder|ou|o|или|或) \W{0,4}(?:\d|[A-Z]\b)", claim):
        return tidy(claim)  # a hedge stays whole, so that it matches neither value
    if is_final and (stated := stated_in(claim, kind)):
        return stated
    if kind is Kind.NUMBER:
        return stated_in(sentence, kind) if is_final else None
    phrase = None if _SAME_CLAUSE.match(sentence, len(claim)) else short_phrase(claim)
    return phrase or (stated_in(sentence, kind) if is_final else None)


def _starts_a_solution(value: str) -> bool:
    if read_number(value):
        return len(value.split()) > 4
    return "=" in value and not re.match(r"[a-zA-Z](?:\(\w\))? ?=", value)
