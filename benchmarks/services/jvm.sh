# SPDX-License-Identifier: MIT
# 256 Java threads each deflate into 1,500 direct buffers, release them and sleep. The Java heap is
# 64 MiB and all resident, so what differs is native memory. A request is one buffer.
command -v javac >/dev/null || install_packages default-jdk-headless

javac -J-XX:-UsePerfData -XDignore.symbol.file -d . "$TOP/benchmarks/services/Deflate.java"
export MALLOC_CONF=background_thread:true${MALLOC_CONF:+,$MALLOC_CONF}
command=(sh -c 'cd {dir} && mkfifo result && exec "$@"' sh java -Xms64m -Xmx64m -XX:+AlwaysPreTouch
	-XX:+UseSerialGC -XX:-UsePerfData -XX:MaxDirectMemorySize=1g -cp "$PWD" Deflate)

ready() {
	test -e started
}

load() {
	served "$(cat result)"
}
