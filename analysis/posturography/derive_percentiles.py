"""Derive the mCTSIB percentiles from the public set's summary table.

python -m analysis.posturography.derive_percentiles BDSinfoCOP.txt
"""

import csv
import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

OUTPUT_PATH = Path(__file__).parent / "data" / "mctsib_percentiles.json"
CREDIT = "Derived from the balance data set of Santos and Duarte 2016, PeerJ 4:e2648 (CC BY 4.0)."
LEVELS = [5, 10, 25, 50, 75, 90, 95]
# Only seven people are aged 40 to 59.
BANDS = (("18 to 39", 18, 39), ("60 and over", 60, 120))
CONDITIONS = {("Open", "Firm"): 1, ("Closed", "Firm"): 2, ("Open", "Foam"): 3, ("Closed", "Foam"): 4}
COLUMNS = {"mean_velocity_cm_s": "COPvelo", "ellipse_area_cm2": "COParea"}


def derive_percentiles(table: Path) -> dict[str, Any]:
    with table.open(encoding="utf-8", newline="") as lines:
        rows = list(csv.DictReader(lines, delimiter="\t"))
    bands = []
    for name, youngest, oldest in BANDS:
        in_band = [row for row in rows if youngest <= int(float(row["Age"])) <= oldest]
        conditions = {
            str(number): _compute_percentiles(
                [row for row in in_band if (row["Vision"], row["Surface"]) == setting]
            )
            for setting, number in CONDITIONS.items()
        }
        bands.append({"name": name, "from_age": youngest, "to_age": oldest, "conditions": conditions})
    return {"credit": CREDIT, "duration_s": 60, "percentiles": LEVELS, "bands": bands}


def _compute_percentiles(rows: list[dict[str, str]]) -> dict[str, int | list[float]]:
    """Compute percentiles over the per-person means of `rows`, since a patient is ranked by a mean."""
    trials = defaultdict(list)
    for row in rows:
        trials[row["Subject"]].append([float(row[column]) for column in COLUMNS.values()])
    people = np.array([np.mean(values, axis=0) for values in trials.values()])
    quantiles = np.percentile(people, LEVELS, axis=0).round(3).T.tolist()
    return {"people": len(people), **dict(zip(COLUMNS, quantiles, strict=True))}


if __name__ == "__main__":
    OUTPUT_PATH.write_text(json.dumps(derive_percentiles(Path(sys.argv[1])), indent=1) + "\n")
