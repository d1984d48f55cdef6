# SPDX-License-Identifier: GPL-2.0-or-later
# PHP's frames, among native and kernel ones.
# shellcheck source=tests/runtimes/cases.sh
source "$TOP/tests/runtimes/cases.sh"

OTHER_VERSIONS=(8.0 8.1 8.2-jit 8.4 8.5 8.5-jit)
SUFFIX=php
NATIVE_CALL='(deflate|hash \(<cfunc>\))'
JIT=(-d opcache.enable_cli=1 -d opcache.jit=tracing -d opcache.jit_buffer_size=8M -d opcache.memory_consumption=16
	-d opcache.file_update_protection=0)

use_version() {
	case $1 in
	debian) use_program /usr/bin/php8.2 -n ;;
	8.2-jit) use_program /usr/bin/php8.2 -n -d zend_extension=opcache ;;
	8.4) use_program "$(debian_program 13 php)" -n ;;
	*) use_program "$(conda_program "php-${1%-jit}" php)" -n ;;
	esac
	[[ $1 != *-jit ]] || RUN+=("${JIT[@]}")
}

for_versions attached icount 6.12 clock_scaling slow

for_versions shapes icount 6.12 clock_scaling
record_shapes() {
	record_script run shapes.php -F 1000
}
check_shapes() {
	sed -n 's/^stack //p' run.out | sort -u >expected
	spin_stacks run >recorded
	expect_min "kinds of stack" "$(wc -l <expected)" 9
	expect "they equal PHP's own" diff expected recorded
	expect_min "C between its caller and its callback" \
		"$(weight run ';usort \(<cfunc>\);.*;zend_(insert_)?sort;.*called_back \(shapes.php\);' --native)" 10
	expect_whole run
}

test_case deep icount 6.12 clock_scaling
deep_guest() {
	use_version debian
	warm_program "$PROGRAM"
	record_deep
}
deep_check() {
	check_deep
}

test_case lines icount 6.12 clock_scaling
lines_guest() {
	use_version debian
	record_script module lines.php -F 10000
	# The first run waits for the recorder's own pages, and loses samples meanwhile.
	record_script cold lines.php -F 4000 --capture perf
	record_script perf lines.php -F 4000 --capture perf
}
lines_check() {
	local source

	for source in module perf; do
		expect_time "$source: the first line" $source 'two_lines \(lines.php:9\)' "$(truth $source first_ns)" 10% --lines
		expect_time "$source: the second" $source 'two_lines \(lines.php:11\)' "$(truth $source second_ns)" 10% --lines
	done
	expect_time "the collection" module ';collect \(.*\[garbage collection\];$' "$(truth module collect_ns)" 10%
}

for_sources fpm
record_fpm() {
	printf '%s\n' '[global]' "error_log = $PWD/server.log" '[www]' "listen = $PWD/web.sock" \
		'pm = static' 'pm.max_children = 2' >fpm.conf
	/usr/sbin/php-fpm8.2 --nodaemonize --allow-to-run-as-root --fpm-config fpm.conf -n -d zend_extension=opcache &
	record_requests $! 'ready to handle' fastcgi
}
check_fpm() {
	expect_handler_leads 'Site::slowPage \(page.php\)' ';\{main\} \(page.php\);Site::route \(page.php\)'
}

test_case unknown_version native slow
unknown_version_guest() {
	use_version 7.4
	record_script run lines.php
}
unknown_version_check() {
	expect_unknown run 'PHP 7.4.[0-9]*' ';execute_ex;'
}

test_case layouts host slow
layouts_check() {
	local tools=$TOP/user/runtimes/php version headers

	for version in 8.0 8.1 8.2 8.4 8.5; do
		use_version "${version/8.2/debian}"
		headers=("${PROGRAM%/bin/*}"/{include/php/{,20220829},tree/usr/include/php/*}/main)
		mapfile -t headers < <(ls -d "${headers[@]}" 2>/dev/null)
		expect "the layout of $version is what its headers give" diff "$tools/layouts/$version.inc" \
			<("$tools/make-layout" "${headers[0]%/main}")
	done
}
