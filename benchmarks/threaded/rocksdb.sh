# SPDX-License-Identifier: MIT
# 128 threads read through a block cache that is too small for the data.
install_packages rocksdb-tools

database=(--db=db --num=300000 --value_size=1000 --compression_type=snappy --compression_ratio=0.1 --disable_wal=1 --seed=1 --progress_reports=0)
db_bench "${database[@]}" --benchmarks=fillseq,flush,compact >/dev/null 2>&1
command=(sh -c 'exec db_bench "$@" 2>&1' - "${database[@]}" --use_existing_db=1 --readonly=1 --threads=128 --reads=4000 --cache_size=$((128 << 20)) --benchmarks=readrandom)
