"""The training recipes, by name."""

from analysis.learning.recipes import blackout_forest, default, sot_entropy, stabilogram

RECIPES = {
    module.RECIPE.name: module.RECIPE for module in (default, sot_entropy, stabilogram, blackout_forest)
}
