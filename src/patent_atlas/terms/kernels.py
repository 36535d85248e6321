"""The compiled loops of the term stages. Queries never import this module.

They are written as plain loops because array expressions and slice assignments take seconds each to compile.
"""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_compiled = numba.njit(cache=True, nogil=True, error_model="numpy")


@_compiled
def _longest(offsets: Array) -> int:
    longest = 0
    for index in range(len(offsets) - 1):
        longest = max(longest, offsets[index + 1] - offsets[index])
    return longest


@_compiled
def _slot(table: Array, key: np.uint64) -> np.int64:
    """Where a key is, or belongs, in a hash table with rows of (key, value)."""
    slot = np.int64(key >> np.uint64(32)) & (len(table) - 1)
    while table[slot, 0] != key and table[slot, 0] != 0:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@_compiled
def _doubled(table: Array) -> Array:
    larger = np.zeros((max(2 * len(table), 1 << 12), 2), np.uint64)
    for row in range(len(table)):
        if table[row, 0]:
            slot = _slot(larger, table[row, 0])
            larger[slot, 0], larger[slot, 1] = table[row, 0], table[row, 1]
    return larger


@_compiled
def number_chunks(text: Array, bounds: Array, table: Array, known: int) -> tuple[Array, Array, Array, Array]:
    """Number the runs of non-spaces in texts that each end in a space, given a table of the `known` ones.

    Returns the numbers, where each text's start, the bounds of each new run in `text`, and the table.
    """
    codes, new = np.empty(len(text) // 2, np.int32), np.empty((len(text) // 2, 2), np.int64)
    offsets, count, added = np.zeros(len(bounds), np.int64), 0, 0
    longest = _longest(bounds) // 2 + 1
    keys, ends, starts = np.empty(longest, np.uint64), np.empty(longest, np.int64), np.empty(longest + 1, np.int64)
    for document in range(len(bounds) - 1):
        # Word lengths defeat branch prediction, so this loop has no branches.
        size, state, inside, starts[0] = 0, np.uint64(0), False, bounds[document]
        for place in range(bounds[document], bounds[document + 1]):
            byte = text[place]
            space = (byte == 32) | ((byte >= 9) & (byte <= 13))
            keys[size], ends[size] = state, place
            size += inside & space
            starts[size] = place + 1 if space else starts[size]
            mixed = ((state ^ (state >> np.uint64(29))) + np.uint64(byte + 1)) * np.uint64(0x9E3779B97F4A7C15)
            state, inside = np.uint64(0) if space else mixed, not space
        while 2 * (known + added + size) >= len(table):
            table = _doubled(table)
        for index in range(size):
            key = keys[index] | np.uint64(1)
            slot = _slot(table, key)
            if table[slot, 0] == 0:
                table[slot, 0], table[slot, 1] = key, known + added
                new[added, 0], new[added, 1] = starts[index], ends[index]
                added += 1
            codes[count + index] = table[slot, 1]
        count += size
        offsets[document + 1] = count
    return codes[:count], offsets, new[:added], table


@_compiled
def renumber(tokens: Array, forms: int, shift: int) -> Array:
    """Number the forms of `tokens` from 0 in order of appearance, in place. Returns their old numbers."""
    numbers, old, count = np.full(forms, -1, np.int32), np.empty(forms, np.int32), 0
    for index, token in enumerate(tokens):
        form = token >> shift
        if numbers[form] < 0:
            numbers[form], old[count] = count, form
            count += 1
        tokens[index] = numbers[form] << shift | token & (1 << shift) - 1
    return old[:count]


@_compiled
def _table_size(offsets: Array, rows: int) -> int:
    """A power of two with room for twice the terms of the longest document."""
    size, needed = 1024, 2 * rows * _longest(offsets)
    while size < needed:
        size *= 2
    return size


@_compiled
def distinct_per_document(keys: Array, offsets: Array) -> Array:
    """Each document's term keys, once each."""
    size = _table_size(offsets, len(keys))
    seen, owner = np.zeros(size, np.uint64), np.full(size, -1, np.int32)
    found, count = np.empty(keys.size, np.uint64), 0
    for document in range(len(offsets) - 1):
        for row in range(len(keys)):
            for place in range(offsets[document], offsets[document + 1]):
                key = keys[row, place]
                if key:
                    slot = np.int64(key >> np.uint64(20)) & (size - 1)
                    while owner[slot] == document and seen[slot] != key:
                        slot = (slot + 1) & (size - 1)
                    found[count] = key
                    count += owner[slot] != document
                    seen[slot], owner[slot] = key, document
    return found[:count]


@_compiled
def merge_counts(keys: Array, counts: Array, other_keys: Array, other_counts: Array) -> tuple[Array, Array]:
    """The union of two sorted tables of counts."""
    merged = np.empty(len(keys) + len(other_keys), np.uint64)
    totals = np.empty(len(merged), np.uint32)
    left = right = size = 0
    while left < len(keys) and right < len(other_keys):
        first, second = keys[left] <= other_keys[right], other_keys[right] <= keys[left]
        merged[size] = min(keys[left], other_keys[right])
        totals[size] = counts[left] * first + other_counts[right] * second
        left, right, size = left + first, right + second, size + 1
    for index in range(left, len(keys)):
        merged[size], totals[size], size = keys[index], counts[index], size + 1
    for index in range(right, len(other_keys)):
        merged[size], totals[size], size = other_keys[index], other_counts[index], size + 1
    return merged[:size], totals[:size]


@_compiled
def look_up(keys: Array, vocabulary: Array, directory: Array, shift: int) -> Array:
    """Each key's place in the sorted vocabulary, or -1. `directory` has the first place of each `key >> shift`."""
    found = np.empty(len(keys), np.int32)
    ahead = np.empty(256, np.uint64)
    last = len(vocabulary) - 1
    for start in range(0, len(keys), 256):
        block = range(start, min(start + 256, len(keys)))
        # Loops without branches let the processor wait for many cache misses at once.
        for index in block:
            found[index] = min(directory[keys[index] >> np.uint64(shift)], last)
        for index in block:
            ahead[index - start] = vocabulary[found[index]]
        for index in block:
            place, key = found[index], ahead[index - start]
            while key < keys[index] and place < last:
                place += 1
                key = vocabulary[place]
            found[index] = place if key == keys[index] else -1
    return found


@_compiled
def count_cells(ids: Array, tokens: Array, offsets: Array) -> tuple[Array, Array, Array, Array]:
    """Each document's terms as (where its cells start, term, count, use).

    `use` is twice the occurrences that no longer term covers, plus 1 if any occurrence ends a noun phrase.
    """
    rows = len(ids)
    size = _table_size(offsets, rows)
    cell_of = np.full(size, -1, np.int64)
    starts = np.zeros(len(offsets), np.int64)
    terms, counts, uses = np.empty(ids.size, np.int32), np.zeros(ids.size, np.uint16), np.zeros(ids.size, np.uint16)
    filled = 0
    for document in range(len(offsets) - 1):
        first, end = filled, offsets[document + 1]
        for row in range(rows):
            for place in range(offsets[document], end):
                term = ids[row, place]
                if term < 0:
                    continue
                covered = False
                for longer in range(row + 1, rows):
                    for later in range(place, min(place + longer - row + 1, end)):
                        covered |= ids[longer, later] >= 0
                slot = term & (size - 1)
                while cell_of[slot] >= first and terms[cell_of[slot]] != term:
                    slot = (slot + 1) & (size - 1)
                if cell_of[slot] < first:
                    cell_of[slot], terms[filled] = filled, term
                    filled += 1
                cell = cell_of[slot]
                if counts[cell] < 32767:
                    counts[cell] += 1
                    uses[cell] += 0 if covered else 2
                uses[cell] |= (tokens[place] & 3) > row
        starts[document + 1] = filled
    return starts, terms[:filled], counts[:filled], uses[:filled]


@_compiled
def document_norms(starts: Array, terms: Array, uses: Array, idf: Array) -> Array:
    """The length of each document's tf-idf vector, with nested terms counted once."""
    norms = np.zeros(len(starts) - 1, np.float32)
    for document in range(len(norms)):
        total = 0.0
        for cell in range(starts[document], starts[document + 1]):
            total += ((uses[cell] >> 1) * np.float64(idf[terms[cell]])) ** 2
        norms[document] = np.sqrt(total)
    return norms


@_compiled
def file_postings(
    starts: Array, terms: Array, counts: Array, uses: Array, first: int, cursors: Array, postings: Array
) -> None:
    """Append the cells of the documents from position `first` on to their terms' postings."""
    places = np.empty(len(terms), np.int64)
    for cell in range(len(terms)):
        places[cell] = cursors[terms[cell]]
        cursors[terms[cell]] += 1
    for document in range(len(starts) - 1):
        for cell in range(starts[document], starts[document + 1]):
            posting = postings[places[cell]]
            posting.position, posting["count"], posting.use = first + document, counts[cell], uses[cell]


@_compiled
def phrase_uses(offsets: Array, postings: Array) -> Array:
    """For each term, the documents in which it ends a noun phrase."""
    found = np.zeros(len(offsets) - 1, np.int32)
    for term in range(len(found)):
        for cell in range(offsets[term], offsets[term + 1]):
            found[term] += postings[cell].use & 1
    return found


@_compiled
def weight_moments(offsets: Array, postings: Array, idf: Array, scales: Array) -> Array:
    """For each term, its documents and the sums of w, w^2 and w ln w over their tf-idf weights.

    `scales` is 1 / norm, or 0 for a document that is left out.
    """
    sums = np.zeros((4, len(idf)))
    weights = np.empty(_longest(offsets), np.float32)
    for term in range(len(idf)):
        cells = postings[offsets[term] : offsets[term + 1]]
        for cell in range(len(cells)):
            scale = scales[cells[cell].position]
            weights[cell] = (cells[cell].use >> 1) * idf[term] * scale
            sums[0, term] += scale > 0
        for weight in weights[: len(cells)]:
            if weight > 0:
                sums[1, term] += weight
                sums[2, term] += weight * weight
                sums[3, term] += weight * np.log(weight)
    return sums


@_compiled
def _tally(cells: Array, months: Array, tally: Array, touched: Array) -> int:
    """Add one term's postings to `tally` by month. The months that it fills are the first so many of `touched`."""
    size = 0
    for cell in range(len(cells)):
        month = months[cells[cell].position]
        if month >= 0:
            touched[size] = month
            size += tally[month] == 0
            tally[month] += 1
    return size


@_compiled
def admission_months(offsets: Array, postings: Array, months: Array, span: int, window: int, needed: int) -> Array:
    """For each term, the first month in which the last `window` months hold `needed` of its documents, or -1."""
    admitted = np.full(len(offsets) - 1, -1, np.int32)
    tally, touched = np.zeros(span, np.int32), np.zeros(span + 1, np.int32)
    for term in range(len(admitted)):
        if offsets[term + 1] - offsets[term] >= needed:
            used = touched[: _tally(postings[offsets[term] : offsets[term + 1]], months, tally, touched)]
            _sort_nearly_sorted(used)
            oldest = total = 0
            for month in used:
                total += tally[month]
                while used[oldest] <= month - window:
                    total -= tally[used[oldest]]
                    oldest += 1
                if total >= needed:
                    admitted[term] = month
                    break
            for month in used:
                tally[month] = 0
    return admitted


@_compiled
def _sort_nearly_sorted(values: Array) -> None:
    for index in range(1, len(values)):
        value, place = values[index], index
        while place and values[place - 1] > value:
            values[place] = values[place - 1]
            place -= 1
        values[place] = value


@_compiled
def monthly_counts(
    terms: Array, offsets: Array, postings: Array, months: Array, cursors: Array, ids: Array, counts: Array
) -> None:
    """Append (term, documents) to the list of each month that a term is in. With empty `ids`, only move `cursors`."""
    tally, touched = np.zeros(len(cursors), np.int32), np.zeros(len(cursors) + 1, np.int32)
    for term in terms:
        for month in touched[: _tally(postings[offsets[term] : offsets[term + 1]], months, tally, touched)]:
            if len(ids):
                ids[cursors[month]], counts[cursors[month]] = term, tally[month]
            cursors[month] += 1
            tally[month] = 0
