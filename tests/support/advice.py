"""Follow a refusal's advice to the letter, as its reader would."""

import re
from urllib.parse import parse_qsl

from tests.support.calls import fit_table, refusal

# Query text, up to a blank. A mark that ends a clause is not part of it, unless it is the whole value: decimal=,
_SETTINGS = re.compile(r"(?<![\w'/-])[a-z][a-z_.]*=\S+?(?=[.,;:]?(?:\s|$))")


def advised(detail):
    """Each query that a message offers, in order: `x=1&y=2` is one."""
    return [dict(parse_qsl(text)) for text in _SETTINGS.findall(detail)]


def follow_advice(table, choice=0, **query):
    """The reply to a refused table, sent again with the settings that its refusal offers (the first, or `choice`)."""
    detail = refusal(fit_table, table, **query).detail
    offers = advised(detail)
    assert len(offers) > choice, f"No such advice in: {detail}"
    return fit_table(table, **query | offers[choice])


def assert_advice_works(table, clean, choice=0, **query):
    """`clean` is the reply for the points that the table's writer meant."""
    reply = follow_advice(table, choice, **query)
    for field in "coefficients", "residuals", "origin":
        assert reply.get(field) == clean.get(field), f"{field}: {reply.get(field)} is not {clean.get(field)}"
