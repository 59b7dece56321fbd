"""Seeded cron texts."""

DAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
RANGES = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 7))

# The design's own examples: the text, a moment, and the next slot.
PUBLISHED = [
    ("*/10 7-18 * * MON-FRI", "2027-01-01 18:50", "2027-01-04 07:00"),
    ("0 16 LW * *", "2027-07-01", "2027-07-30 16:00"),
    ("0 8 * * MON#1", "2027-01-04 08:00", "2027-02-01 08:00"),
    ("0 3 L * *", "2028-02-01", "2028-02-29 03:00"),
    ("0 3 * * 5L", "2027-01-02", "2027-01-29 03:00"),
    ("0 0 13 * FRI", "2027-01-08 00:00", "2027-01-13 00:00"),
    ("0 0 29 2 *", "2096-02-29 00:00", "2104-02-29 00:00"),
    ("0 0 */28 2 MON#5", "2072-02-29 00:00", "2112-02-29 00:00"),
    (" 0\t9 , 17  * *  fri ;30 12 * jan sat; ", "2027-01-01 17:00", "2027-01-02 12:30"),
]
MALFORMED = {
    "": "five fields",
    ";": "five fields",
    "@daily": "five fields",
    "0 0 8 * * *": "five fields",
    "0 8 * * *; 0 9": "five fields",
    "60 * * * *": "bad minute field, 60",
    "*/0 * * * *": "bad minute field",
    "1,,2 * * * *": "bad minute field",
    "\u0665 * * * *": "bad minute field",
    "0 24 * * *": "bad hour field, 24",
    "0 18-7 * * *": "bad hour field",
    "0 0 0 * *": "bad day-of-month field",
    "0 0 15W * *": "bad day-of-month field",
    "0 0 ? * MON": "bad day-of-month field",
    "0 0 * MON *": "bad month field",
    "0 0 * 99999999999 *": "bad month field",
    "0 0 * * 8": "bad day-of-week field",
    "0 0 * * MON#6": "bad day-of-week field",
    "0 0 * * L": "bad day-of-week field",
    "0 0 * * ';--": "bad day-of-week field",
    "0 0 30 2 *": "can never fire",
    "0 0 * * *; 0 0 */31 2 MON#2": "can never fire",
    ";".join(["0 0 * * *"] * 11): "more than ten",
}


def _term(chance, place):
    low, high = RANGES[place]
    first, last = sorted(chance.randint(low, high) for _ in range(2))

    def spelt(value):
        if place < 3 or value == 7 or chance.random() < 0.5:
            return str(value)
        return MONTHS[value - 1] if place == 3 else DAYS[value]

    step, span = chance.choice((1, 2, 3, 5, 7, 15, 29)), f"{spelt(first)}-{spelt(last)}"
    terms = [
        spelt(first),
        spelt(last),
        span,
        f"{span}/{step}",
        f"*/{step}",
        f"{spelt(first)}/{step}",
    ]
    if place == 2:
        terms += ["L", "LW", str(chance.randint(28, 31))]
    if place == 4:
        terms += [f"{first}L", f"{spelt(first)}#{chance.randint(1, 5)}"] * 2
    return chance.choice(terms)


def random_cron(chance):
    """Well formed, though it may never fire."""

    def field(place):
        if chance.random() < (0.15, 0.3, 0.45, 0.55, 0.45)[place]:
            return "*"
        return ",".join(_term(chance, place) for _ in range(chance.choice((1, 1, 1, 2, 3))))

    parts = (" ".join(map(field, range(5))) for _ in range(chance.choice((1, 1, 1, 2, 3))))
    text = "; ".join(parts)
    return random_cron(chance) if len(text) > 199 else chance.choice((text, text.lower()))


def mangled_cron(chance):
    text = random_cron(chance)
    place = chance.randrange(len(text))
    slip = chance.choice(("", *"*,-/#LW ;09x"))
    return text[:place] + slip + text[place + chance.choice((0, 1)) :]
