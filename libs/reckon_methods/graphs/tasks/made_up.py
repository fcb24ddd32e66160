"""Made-up texts to calibrate on."""

from random import Random

_NAMES = """
    Argentina, Australia, Brazil, Canada, Chile, China, Egypt, Finland, France, Germany, Greece, India, Italy,
    Japan, Kenya, Mexico, Morocco, New Zealand, Norway, Peru, Poland, South Africa, Spain, Thailand
"""
_COUNTRIES = [name.strip() for name in _NAMES.split(",")]
_PEOPLE = ("the pilot", "a young geologist", "her brother", "the old captain", "our guide", "a retired teacher")
_STORY = (
    "Last spring {person} left {a} and took a slow ship to {b}.",
    "The markets of {a} reminded {person} of childhood summers in {b}, although {a} was far warmer.",
    "Nobody had told {person} how long the rainy season would last.",
    "In {a}, {person} learned to cook from a neighbour who had never travelled.",
    "Letters arrived from {a}, {b} and {c}, and each one asked when the work would be done.",
    "After two years in {a}, {person} still found the winters there surprisingly hard.",
    "A museum in {a} had lent the maps, which showed the old trade between {a} and {b}.",
    "They talked until midnight about music, mountains and the price of coffee.",
    "What {person} missed most about {a} was the sound of the harbour at dawn.",
    "Researchers from {a} compared their samples with those that were collected in {b}.",
)
_NOTICE = (
    "The office opens at eight on weekdays.",
    "Visitors must sign in at reception.",
    "Parking costs four euros a day.",
    "Lunch is served on the second floor.",
    "Lost badges are replaced within an hour.",
    "Meeting rooms are booked through the calendar.",
    "Fire drills take place every March.",
    "Bicycles belong in the basement.",
    "Parcels can be collected until five.",
    "Dogs are welcome only on Fridays.",
)


def travel_story(words: int, random: Random) -> str:
    tokens: list[str] = []
    countries = random.sample(_COUNTRIES, min(4 + words // 20, 12))
    while len(tokens) < words:
        a, b, c = random.sample(countries, 3)
        tokens += random.choice(_STORY).format(person=random.choice(_PEOPLE), a=a, b=b, c=c).split()
    last = "the" if tokens[words - 1] in ("New", "South") else tokens[words - 1]  # half a name is no fair trial
    return " ".join([*tokens[: words - 1], last])


def notice(random: Random) -> str:
    """Three sentences from a few, so that notices overlap."""
    return " ".join(random.sample(_NOTICE, 3))
