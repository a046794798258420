"""Falls by condition, counted from a result's JSON so that results of any release can be described."""

from dataclasses import dataclass

from analysis.posturography.quality import State
from analysis.posturography.stored_results import ResultData

# With more conditions than this, a headline gives the totals.
MAX_LISTED_CONDITIONS = 2


@dataclass(frozen=True)
class FallCount:
    """`stopped_count` is the number of trials not completed that nobody has yet called a fall or a fault."""

    label: str
    trial_count: int
    fall_count: int
    stopped_count: int

    @property
    def text(self) -> str:
        parts = []
        if self.fall_count:
            parts.append(f"fell in {self.fall_count} of {self.trial_count}")
        if self.stopped_count:
            parts.append(f"possibly fell in {self.stopped_count} of {self.trial_count}")
        return " and ".join(parts)


def count_falls(result: ResultData) -> dict[int | None, FallCount]:
    """Return the counts for each condition of `result`, over the trials that are not left out."""
    counts = {}
    for summary in result["conditions"]:
        condition = summary["condition"]
        states = [t["state"] for t in result["trials"] if t["condition"] == condition and not t["left_out"]]
        counts[condition] = FallCount(
            summary["label"], len(states), states.count(State.FALL), states.count(State.STOPPED)
        )
    return counts


def format_falls(result: ResultData) -> str:
    """Return a headline such as "Fell in 3 of 3 (eyes closed, foam)", or "" if every trial was completed."""
    counts = list(count_falls(result).values())
    affected = [count for count in counts if count.text]
    if len(affected) > MAX_LISTED_CONDITIONS:
        total = FallCount(
            f"{len(affected)} conditions",
            sum(count.trial_count for count in counts),
            sum(count.fall_count for count in counts),
            sum(count.stopped_count for count in counts),
        )
        affected = [total]
    return "; ".join(f"{count.text} ({count.label})" for count in affected).capitalize()
