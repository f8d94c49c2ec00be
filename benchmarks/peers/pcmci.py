"""PCMCI as a whole process: `python pcmci.py WIDE.csv` prints its edges as JSON."""

import json
import sys

import numpy as np
from tigramite.data_processing import DataFrame
from tigramite.independence_tests.parcorr import ParCorr
from tigramite.pcmci import PCMCI

table = np.genfromtxt(sys.argv[1], delimiter=",", names=True)
names = table.dtype.names[1:]
search = PCMCI(DataFrame(np.column_stack([table[name] for name in names])), ParCorr(), verbosity=0)
found = search.run_pcmci(tau_min=1, tau_max=5, pc_alpha=0.01, fdr_method="fdr_bh")
pairs = np.argwhere((found["p_matrix"][:, :, 1:] <= 0.01).any(axis=2))
print(json.dumps({"edges": [{"source": names[a], "target": names[b]} for a, b in pairs if a != b]}))
