"""Conditions over facts. A missing fact satisfies no comparison, so it is neither "yes" nor "no"."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass

# True or False for a yes/no item, else a choice or a number. An unknown fact has no key.
type Facts = Mapping[str, bool | str | float]


@dataclass(frozen=True)
class Condition:
    """A predicate with the ids of the facts that it reads. Combine conditions with `&`, `|` and `~`.

    `~condition` holds when `condition` is not known to hold. Use `no` to require an explicit answer.
    """

    holds: Callable[[Facts], bool]
    fact_ids: frozenset[str] = frozenset()

    def __and__(self, other: Condition) -> Condition:
        return match_all(self, other)

    def __or__(self, other: Condition) -> Condition:
        return match_any(self, other)

    def __invert__(self) -> Condition:
        return Condition(lambda facts: not self.holds(facts), self.fact_ids)


ALWAYS = Condition(lambda facts: True)


def is_yes(fact_id: str) -> Condition:
    return Condition(lambda facts: facts.get(fact_id) is True, frozenset({fact_id}))


def is_no(fact_id: str) -> Condition:
    return Condition(lambda facts: facts.get(fact_id) is False, frozenset({fact_id}))


def is_one_of(fact_id: str, *choices: str) -> Condition:
    return Condition(lambda facts: facts.get(fact_id) in choices, frozenset({fact_id}))


def is_below(fact_id: str, threshold: float) -> Condition:
    return _compare_number(fact_id, operator.lt, threshold)


def is_at_most(fact_id: str, threshold: float) -> Condition:
    return _compare_number(fact_id, operator.le, threshold)


def is_at_least(fact_id: str, threshold: float) -> Condition:
    return _compare_number(fact_id, operator.ge, threshold)


def is_above(fact_id: str, threshold: float) -> Condition:
    return _compare_number(fact_id, operator.gt, threshold)


def match_all(*conditions: Condition) -> Condition:
    return Condition(lambda facts: all(each.holds(facts) for each in conditions), _merge_ids(conditions))


def match_any(*conditions: Condition) -> Condition:
    return Condition(lambda facts: any(each.holds(facts) for each in conditions), _merge_ids(conditions))


def is_any_yes(*fact_ids: str) -> Condition:
    return match_any(*map(is_yes, fact_ids))


def _compare_number(fact_id: str, compare: Callable[[float, float], bool], threshold: float) -> Condition:
    def evaluate(facts: Facts) -> bool:
        value = facts.get(fact_id)
        return not isinstance(value, str | bool | None) and compare(value, threshold)

    return Condition(evaluate, frozenset({fact_id}))


def _merge_ids(conditions: tuple[Condition, ...]) -> frozenset[str]:
    return frozenset().union(*(each.fact_ids for each in conditions))
