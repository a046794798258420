"""The sources that the blackout rules and plan cite. The guidelines were read through summaries."""

from analysis.rules import Source

NICE = Source("NICE CG109 and NG217, from summaries")
NICE_ADAPTED = Source(NICE.citation, assumed=True)
ESC = Source("ESC 2018, from summaries")
ESC_MAJOR = Source("ESC 2018's major features, from summaries; the tier is Equipoise's own", assumed=True)
CANADIAN_OUTCOMES = Source("Arrhythmic outcomes by Canadian Syncope Risk Score, PMID 30661373")
OWN_RULE = Source("Equipoise's own rule", assumed=True)
# Attributed to a guideline whose text has not been compared with the suggestion.
NICE_UNCHECKED = Source("NICE CG109 and NG217, unchecked")
ESC_UNCHECKED = Source("ESC 2018, unchecked")
