"""Events as plain rows, to compare."""

import math

from streamd.events import Form

T = 1_767_225_600


def rows(file):
    """(time, stream, value) or, with entities, (time, stream, value, entity), as handed out.

    The value of an occurrence is (form, end).
    """
    found = []
    for batch in file.batches():
        for i in range(len(batch)):
            form, value = Form(batch.form[i]), float(batch.value[i])
            if form == Form.TEXT:
                value = batch.texts[int(value)]
            elif form >= Form.OCCURRENCE:
                value = (form.name.lower(), None if math.isnan(value) else value)
            row = (float(batch.time[i]), batch.streams[batch.stream[i]], value)
            entity = batch.entities[batch.entity[i]]
            found.append((*row, entity) if entity else row)
    assert len(found) == len(file)
    return found


def values(file):
    return [row[2] for row in rows(file)]


def times(file):
    return [row[0] for row in rows(file)]


def counts(file):
    return {reason: case.count for reason, case in file.rejected.items()}
