"""The rule of three rows in a row."""

import re

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from learning.scoring.alarms import streaks


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.text("012", max_size=30))
def test_streaks_are_what_a_regular_expression_finds(text):
    answers = np.array(list(map(int, text)), int)
    odd = np.flatnonzero(answers)
    found = [(*odd[list(one[:3])], one.label) for one in streaks(answers[odd], np.diff(odd) > 1)]
    assert found == [
        (run.start(), run.start() + 2, run.end() - 1, int(max("12", key=run[0].count)))
        for run in re.finditer("[12]{3,}", text)
    ]
