"""A damaged list of models is refused in one line."""

import json

import pytest

from learning.inputs.errors import InputError
from learning.saved import load_weights, read_index

INDEX = {"classes": ["a"], "reading": {}, "platforms": {}, "models": [], "relay": {}, "clients": {}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps(INDEX)[:-5], "is not JSON"),
        ("[]", "is no list of a run's models"),
        (json.dumps(INDEX | {"new_classes": [1]}), "is no list of a run's models"),
        ("{}", "'classes' is missing or damaged"),
        (json.dumps(INDEX | {"models": [{"inputs": "x"}]}), "'models.0.inputs' is missing"),
        (json.dumps(INDEX | {"models": [{"inputs": 1, "layers": {}}]}), "is missing or damaged"),
    ],
)
def test_a_damaged_index_is_refused_in_one_line(tmp_path, text, cause):
    (tmp_path / "models.json").write_text(text)
    with pytest.raises(InputError, match=rf"\A.*models\.json: .*{cause}.*; restore .*\Z"):
        load_weights(tmp_path, read_index(tmp_path), 0, None)
