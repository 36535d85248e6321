from array import array

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from patent_atlas.arrays import Growing, among, by_run, offsets_of, run_starts

numbers = st.lists(st.integers(0, 5), max_size=10)


@given(numbers, numbers)
def test_runs_and_membership_equal_their_definitions(values, others):
    starts = [place for place, value in enumerate(values) if place == 0 or value != values[place - 1]]
    assert run_starts(np.array(values)).tolist() == starts
    assert among(np.array(values), np.sort(others)).tolist() == [value in others for value in values]


@given(st.lists(numbers, max_size=8))
def test_every_snapshot_of_a_growing_array_stays_as_it_was(additions):
    source = array("i")
    growing, taken = Growing(source), []
    for values in additions:
        source.extend(values)
        taken.append((growing.now(), source.tolist()))
    assert all(snapshot.tolist() == expected for snapshot, expected in taken)


@given(numbers, st.data())
def test_each_index_is_found_in_its_run(lengths, data):
    cells = [(run, place) for run, length in enumerate(lengths) for place in range(length)]
    indices = data.draw(st.lists(st.sampled_from(range(len(cells))))) if cells else []
    runs = by_run(offsets_of(np.array(lengths, int)), np.array(indices, int))
    found = [(at, (run, place)) for run, where, places in runs for at, place in zip(where, places, strict=True)]
    assert sorted(found) == list(enumerate(cells[index] for index in indices))
