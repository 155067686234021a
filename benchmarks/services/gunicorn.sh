# SPDX-License-Identifier: MIT
# gunicorn's 8 forked workers make numpy temporaries of 8 KB to 16 MB, and keep a small cache. Each of
# 16 clients makes 32 requests.
install_packages gunicorn python3-numpy curl

cat >app.py <<'END'
import json, random
import numpy as np
random.seed(1)
BASE = [bytes(random.randrange(600, 4000)) for _ in range(10000)]
CACHE = {}
def app(env, start):
    draw = random.Random(env["PATH_INFO"])
    a = np.random.rand(draw.choice([1000, 20000, 200000, 1000000]))
    c = np.concatenate([a, (a * 2 + 1) ** 2])
    CACHE[draw.randrange(200)] = c[:draw.randrange(100, 3000)].copy()
    body = json.dumps({"mean": float(c.mean()), "head": c[:500].tolist()}).encode()
    start("200 OK", [("Content-Length", str(len(body)))])
    return [body]
END
command=(env OPENBLAS_NUM_THREADS=1 /usr/bin/gunicorn --preload -w 8 -b 'unix:{dir}/socket' app:app)

# get PATH: which may be a range of curl's. The path decides what work a request is.
get() {
	curl -sSf --noproxy '*' --unix-socket socket "http://localhost/$1" >/dev/null
}

# It forks its workers up to a tenth of a second apart.
ready() {
	get ready
	sleep 1
}

load() {
	local clients=() client

	for client in {1..16}; do
		get "$client/[1-32]" &
		clients+=($!)
	done
	for client in "${clients[@]}"; do
		wait "$client"
	done
	served $((16 * 32))
}
