# SPDX-License-Identifier: MIT
# Filters, joins and aggregates a table of two million rows.
install_packages python3-pandas

cat >in.py <<'END'
import numpy as np, pandas as pd
r = np.random.default_rng(1)
t = pd.DataFrame({"key": r.integers(0, 50000, 2000000), "x": r.random(2000000), "y": r.random(2000000)})
names = pd.DataFrame({"key": range(50000), "weight": r.random(50000)})
for i in range(5):
    j = t[t.x > i / 20].merge(names, on="key")
    print(j.assign(z=j.x * j.y * j.weight).groupby("key").z.mean().sum())
END
command=(env OPENBLAS_NUM_THREADS=1 /usr/bin/python3 in.py)
