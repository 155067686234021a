# SPDX-License-Identifier: MIT
# A pool of 100 threads compresses, parses and computes for each request.
install_packages python3-lxml python3-numpy

cat >in.py <<'END'
import concurrent.futures, zlib, numpy as np
from lxml import etree
documents = [zlib.compress(("<all>" + "".join(f"<item id='{i}'><name>item {i}</name></item>" for i in range(40 * 2 ** n)) + "</all>").encode()) for n in range(8)]
def request(i):
    tree = etree.fromstring(zlib.decompress(documents[i % 8]))
    values = np.arange(len(tree) * 40.0)
    return len(zlib.compress(etree.tostring(tree)[:2000])) + ((values * 2 + 1) ** 2).sum()
with concurrent.futures.ThreadPoolExecutor(100) as pool:
    print(sum(pool.map(request, range(1600))))
END
command=(env OPENBLAS_NUM_THREADS=1 /usr/bin/python3 in.py)
