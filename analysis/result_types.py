"""A test that gives results, what a trained model can read from it, and where that model goes. No Django."""

from dataclasses import dataclass

# Feature values by name, with None for a missing one.
type Features = dict[str, float | None]


@dataclass(frozen=True)
class ModelSlot:
    """A position that one approved model fills. While it is empty, the `fallback`'s model scores."""

    key: str
    label: str
    fallback: ModelSlot | None = None


@dataclass(frozen=True)
class FeatureSet:
    """`key` indexes `Assessment.features`. A model fills `slot`, or by default the slot of its test."""

    key: str
    label: str
    slot: ModelSlot | None = None


@dataclass(frozen=True, kw_only=True)
class ResultType:
    """One test that gives results. `key` is stored in `Assessment.test`."""

    key: str
    label: str
    feature_sets: tuple[FeatureSet, ...] = ()
    has_starter_model: bool = False
    # The training recipe of the paper about this test, if there is one.
    recipe: str | None = None

    def get_slot(self, feature_set: FeatureSet) -> ModelSlot:
        return feature_set.slot or ModelSlot(self.key, self.label)

    def get_feature_set(self, key: str) -> FeatureSet:
        return {feature_set.key: feature_set for feature_set in self.feature_sets}[key]
