#!/bin/sh
# Fetches Apache RocketMQ's jars into .cache/rocketmq/5 and .cache/rocketmq/4:
# of each line, the newest listed release that Maven resolves.
set -eu
cd "$(dirname "$0")/../.."
cache=$PWD/.cache/rocketmq

fetch() {
	line=$1
	shift
	[ -d "$cache/$line" ] && return
	for release in "$@"; do
		echo "fetching RocketMQ $release"
		rm -rf "$cache/partial"
		if mvn -B -q -f remoting/interop/testdata/pom.xml dependency:copy-dependencies \
			-Drocketmq="$release" -DoutputDirectory="$cache/partial" >"$cache/$release.log" 2>&1; then
			mv "$cache/partial" "$cache/$line"
			return
		fi
		echo "RocketMQ $release does not resolve; see $cache/$release.log"
	done
	return 1
}

command -v mvn >/dev/null || { echo "Maven is needed to fetch RocketMQ's jars" >&2; exit 1; }
mkdir -p "$cache"
fetch 5 5.5.1 5.5.0 5.4.0 5.3.3
fetch 4 4.9.8 4.9.7 4.9.6 || echo "no 4.9 release resolves; its tests will be skipped"
