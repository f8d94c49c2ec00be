"""The parts of AGDES, the Automatic Generation of Dependent Event Sequences.

>>> import numpy as np
>>> rng = np.random.default_rng(3)
>>> producer = random_producer(rng, states=Size(4, 6), alphabet=Size(3, 10))
>>> transducer = random_transducer(rng, producer.outputs, states=Size(4, 10))
>>> x = producer.word(rng, 10)
>>> y = transducer.word(rng, 10, reading=replace_symbols(rng, x, level=0.2))
>>> len(x), set(y) <= set(transducer.outputs)
(10, True)
"""

from streamd.simulate.machines.draw import random_producer, random_transducer
from streamd.simulate.machines.machine import Machine, Step
from streamd.simulate.machines.noise import insert_or_delete_symbols, replace_symbols
from streamd.simulate.machines.sizes import Size

__all__ = [
    "Machine",
    "Size",
    "Step",
    "insert_or_delete_symbols",
    "random_producer",
    "random_transducer",
    "replace_symbols",
]
