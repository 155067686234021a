# SPDX-License-Identifier: MIT
# 256 Java threads deflate into direct buffers for 5 seconds, release them and sleep. The Java heap
# is 64 MiB and all resident, so what differs is native memory. An operation is one buffer.
install_packages default-jdk-headless

javac -J-XX:-UsePerfData -XDignore.symbol.file -d . "$TOP/benchmarks/services/Deflate.java"
mkfifo result
export MALLOC_CONF=background_thread:true${MALLOC_CONF:+,$MALLOC_CONF}
# Opening the FIFO waits for the load, which so starts the work.
command=(sh -c 'exec "$@" >result' sh java -Xms64m -Xmx64m -XX:+AlwaysPreTouch -XX:+UseSerialGC
	-XX:-UsePerfData -XX:MaxDirectMemorySize=1g -cp . Deflate)

ready() {
	:
}

load() {
	grep -m 1 '^rate ' result
}
