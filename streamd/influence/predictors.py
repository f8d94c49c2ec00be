"""The kinds of sequential predictor, by the names that settings and the API use."""

from collections.abc import Sequence
from enum import StrEnum

from streamd.influence import forest
from streamd.influence.design import Design, Predictors
from streamd.influence.grid import Grid


class Predictor(StrEnum):
    ADAPTIVE = "adaptive"
    CTW = "ctw"
    BIC = "bic"
    MARKOV = "markov"
    MARKOV_ML = "markov_ml"
    GRID = "grid"

    def build(self, designs: Sequence[Design], sizes: Sequence[int]) -> Predictors:
        """A bank of this kind. `sizes` holds the number of symbols of each row."""
        if self is Predictor.GRID:
            return Grid(designs, sizes)
        if self is Predictor.ADAPTIVE:
            rules = [forest.TILTING if design.extends else forest.ADAPTIVE for design in designs]
        else:
            rules = [_RULES[self]] * len(designs)
        return forest.Forest(designs, sizes, rules)


_RULES = {
    Predictor.CTW: forest.WEIGHTED,
    Predictor.BIC: forest.BIC,
    Predictor.MARKOV: forest.ADD_HALF,
    Predictor.MARKOV_ML: forest.MAXIMUM_LIKELIHOOD,
}
