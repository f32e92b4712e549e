"""The words by which people mark a cell as something other than an action or a payoff."""

import re


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile("|".join(words.split()), re.IGNORECASE | re.DOTALL)


# What stands where the labels of the rows and of the columns meet: both players, or a heading.
CORNER = _any_of(r".*\\.* .*\bvs\b.* strateg(y|ies) player(\s?\w)? payoffs? unnamed:.0")
MISSING = _any_of(r"\#.* n/?a nan null none tb[cd] true false [-+]?inf(inity)? \W+")
NOTES = _any_of(
    r"(\w+\W)?(notes?|notas?|notizen|remarks?|remarques?|comment\w*|comentarios?|kommentare?) "
    r"bemerkung(en)? anmerkung(en)? description source why id"
)
REMARK = _any_of(r"\*.+ .+:.+ (notes?|source)\b.* (\S+\s+){3}.+")  # a line that is no label

SUMMARIES = {
    "sum": _any_of(
        "(sub)?tot(al[eis]?|aal|aux|alt)? sum(s|me|ma|a)? som(me|ma|a)? (ins)?gesamt(ergebnis)? "
        "\u03c3 \u2211 razem итого всего сумма 合計 合计 总计 計 합계"
    ),
    "mean": _any_of(
        "means? averages? avg overall mittel(wert)? (durch)?schnitt ø moyenne m[eé]dia promedio "
        "gemiddelde? среднее 平均 평균"
    ),
    "median": _any_of("median"),
    "extreme": _any_of(
        "(row|col|zeilen|spalten)?(m[ií]n|m[aá]x)(s|im[aeo]|imum|imal)? maxi?min mini?max "
        "worst best lowest highest security guaranteed?"
    ),
    "any": _any_of("all margins?"),  # pandas' word, whatever it computes
}
FIGURE = _any_of(  # about an action, where no arithmetic can show that
    r"rating rank(ing)? score elo tier points pts wins losses games played matches count winrate "
    r"prob(ability|abilities)? mix weights? frequency value expected ev id index diff(erence)? "
    r"std(ev)? variance regret strategy usage notes? (?-i:[pq]) \+/- ± \#"
)
SETTINGS = {
    "discount": _any_of(r"discount(?:[\s_-]?factor)? delta gamma \u03b4 \u03b3"),
    "horizon": _any_of(r"(?:time[\s_-])?horizon"),
    "start": _any_of(r"(?:start|starting|initial)[\s_-]state start"),
}
QUALIFIER = _any_of("rows? col(umn)?s? grand weighted payoffs? case level of the game optimal")


def words_of(label: str) -> list[str]:
    """Without those that only qualify the others, as in 'Row total'."""
    joined = re.sub(r"(?i)win[ _]*(rate|%)", "winrate", label)
    words = re.findall(r"[^\W_]+|\+/-|[±#\u2211]", joined)
    return [word for word in words if not QUALIFIER.fullmatch(word)]


def is_total(label: str) -> bool:
    words = words_of(label)
    return len(words) == 1 and bool(SUMMARIES["sum"].fullmatch(words[0]))


def setting_of(label: str) -> str:
    """The setting that the label names, or ""."""
    return next((name for name, words in SETTINGS.items() if words.fullmatch(label)), "")
