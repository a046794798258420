"""Templates for the parts of a report's text that name a class, a feature or a baseline.

Stored reports hold them filled in with ids. A presenter fills in the same template with ids and with labels,
and substitutes one for the other, so rewording a template leaves earlier reports unlabelled.
"""

FEATURE = "“{}”"
CLASS_SIZE = "{} {}"
PREDICTED_CLASS = "Called {}"
POSITIVE_CLASS = "The positive class is {}."
CLASS_PAIR = "{}, {}"
CLASS_COMPARISON = "{} against {}"
UNBEATEN_BASELINE = "The model does not beat {}, so it cannot be approved."
