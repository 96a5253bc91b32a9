import copy
import pickle

import pytest

from carpalknee_app.errors import Action, InputError


class NarrowError(InputError):
    def __init__(self, count):
        super().__init__(f"There are {count}.", "Choose one.", action=Action.CHOOSE_SERIES, choices={1: "a", 2: "b"})


@pytest.mark.parametrize("carry", [lambda error: pickle.loads(pickle.dumps(error)), copy.copy])
@pytest.mark.parametrize(
    "make",
    [
        lambda: InputError("There are 2.", "Choose one.", action=Action.CHOOSE_SERIES, choices={1: "a", 2: "b"}),
        lambda: NarrowError(2),
    ],
)
def test_an_error_survives_its_way_to_another_process(carry, make):
    sent = make().about("films")
    got = carry(sent)
    assert (type(got), got.cause, got.remedy) == (type(sent), "films: There are 2.", "Choose one.")
    assert (got.action, got.choices) == (Action.CHOOSE_SERIES, {1: "a", 2: "b"})
    assert str(got) == "films: There are 2. Choose one."
