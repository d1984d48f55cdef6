# SPDX-License-Identifier: GPL-2.0-or-later
# The programs of the corpus. Each has a line "program NAME WHAT SOURCE COMMAND", where SOURCE is
# debian, unpacked (Debian's package, kept from starting its service) or conda:PACKAGE; and:
#
#   NAME_prepare   optional: fills the current folder, once
#   NAME_run       runs in a copy of that folder until it is killed, and is what is measured
#   NAME_client    optional: one round of load on it, repeated
#
# The line ends in "frame-pointers" if its code that has no unwind rules keeps them, or in "vm" if
# that code also has frameless leaves that the tool unwinds by reading the runtime.
#
# Measuring begins when the client, or else the program, has printed something. Servers listen on a
# socket in their folder, and on nothing else.

# Repeats a command, and prints a line after each round.
rounds() {
	while "$@" >/dev/null; do echo round; done
}

# Text without an end.
endless_text() {
	while cat text; do :; done
}

make_text() {
	cat "$TOP"/{user,kmod}/*/*.[ch] /usr/include/linux/*.h >text
}

# PostgreSQL refuses to run as root.
not_as_root() {
	if ((EUID)); then exec "$@"; else exec unshare --map-user=1000 --map-group=1000 "$@"; fi
}

program postgres 'PostgreSQL, pgbench' conda:postgresql postgres
postgres_prepare() {
	(not_as_root initdb --no-sync --auth trust --username corpus data)
}
postgres_run() {
	not_as_root postgres -D data -k "$PWD" -c listen_addresses= -c fsync=off
}
postgres_client() {
	local server=(-h "$PWD" -U corpus postgres)

	[[ -e filled ]] || { pgbench -i "${server[@]}" >&2 && echo filled | tee filled; } || return
	pgbench -c 2 -T 60 "${server[@]}"
}

program mariadb 'MariaDB, inserts and joins' debian mariadbd
mariadb_prepare() {
	mkdir data
}
mariadb_run() {
	exec mariadbd --no-defaults --user "$(id -un)" --datadir "$PWD/data" --socket "$PWD/socket" --skip-networking \
		--skip-grant-tables --innodb-log-file-size 16M --innodb-flush-log-at-trx-commit=0 --innodb-use-native-aio=0
}
mariadb_client() {
	mariadb --no-defaults --socket "$PWD/socket" -e 'create or replace database d; use d;
		create table t (id int primary key, k int, s char(32), key (k));
		insert into t select seq, seq * 7919 % 997, md5(seq) from seq_1_to_8000;
		select count(distinct a.s) from t a join t b on a.k = b.k'
}

program redis 'Redis, redis-benchmark' debian redis-check-rdb
redis_run() {
	ln -s "$(command -v redis-check-rdb)" redis-server
	exec ./redis-server --port 0 --unixsocket socket --save ''
}
redis_client() {
	[[ -S socket ]] && redis-benchmark -s socket -q -n 20000 -P 16 -r 10000 -t set,get,zadd,lpush,lpop
}

program sqlite 'SQLite, indexing and grouping' debian sqlite3
sqlite_run() {
	yes "create table t as select value id, hex(randomblob(16)) s from generate_series(1, 20000);
		create index i on t(s); select count(*) from (select 1 from t group by substr(s, 5, 3)); drop table t;" |
		stdbuf -oL sqlite3
}

program nginx 'nginx, TLS and gzip' unpacked nginx
nginx_prepare() {
	head -c 30000 /usr/include/stdlib.h >page.html
	openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key -out certificate
}
nginx_run() {
	cat >nginx.conf <<-END
		user $(id -un) $(id -gn); daemon off; pid pid; events {}
		http {
			$(printf '%s_temp_path .; ' client_body proxy fastcgi uwsgi scgi)
			access_log log; gzip on; keepalive_requests 10; ssl_certificate certificate; ssl_certificate_key key;
			server { listen unix:$PWD/socket ssl; root .; }
		}
	END
	exec nginx -p "$PWD" -c nginx.conf -e stderr
}
nginx_client() {
	curl -sf --noproxy '*' --compressed --cacert certificate --unix-socket socket 'https://localhost/page.html?[1-200]' >/dev/null && echo round
}

program gcc 'GCC, compiling C++' debian g++
gcc_run() {
	rounds g++ -O2 -S -o - "$TOP/tests/names/shapes.cc"
}

program clang 'Clang, compiling C' debian clang
clang_run() {
	rounds clang -O2 -D_GNU_SOURCE -I"$TOP"/{user,include} -S -o - "$TOP/user/profile/functions.c"
}

program rustc 'rustc, compiling' debian rustc
rustc_run() {
	rounds rustc --edition 2021 -O --emit asm "$TOP/tests/names/closures.rs"
}

program ocaml 'OCaml 5, ocamlopt compiling' conda:ocaml=5 ocamlopt.opt
ocaml_prepare() {
	cp "$PREFIX/lib/ocaml/scanf.ml" input.ml
}
ocaml_run() {
	# The assembler is another program.
	OCAMLLIB=$PREFIX/lib/ocaml rounds ocamlopt.opt -w -a -stop-after scheduling -c input.ml
}

program gofmt 'Go, gofmt' debian gofmt frame-pointers
gofmt_prepare() {
	cp -rL "$(go env GOROOT)/src/net/http" sources
}
gofmt_run() {
	rounds gofmt -l sources
}

program esbuild 'Go, stripped: esbuild minifying' debian esbuild frame-pointers
esbuild_prepare() {
	for _ in {1..40}; do
		echo '(() => {' && sed '/^import/d; s/^export //' "$TOP"/user/output/web/{model,flame,table,strip}.js && echo '})();'
	done >input.js
}
esbuild_run() {
	rounds esbuild --minify input.js
}

program ripgrep 'Rust, ripgrep' debian rg
ripgrep_prepare() {
	make_text
}
ripgrep_run() {
	echo begun
	endless_text | rg -i '\w+_[a-z]{3}\(.*\d' >/dev/null
}

program x264 'x264, encoding' debian x264
x264_prepare() {
	ffmpeg -v error -f lavfi -i testsrc2=size=640x360 -frames 25 -pix_fmt yuv420p -f rawvideo text
}
x264_run() {
	endless_text | x264 --quiet --threads 2 --input-res 640x360 --demuxer raw -o - -
}

program ffmpeg 'FFmpeg, scaling and encoding VP9' debian ffmpeg
ffmpeg_run() {
	exec ffmpeg -v error -nostdin -f lavfi -i testsrc2=size=640x360 -vf scale=480:270 -c:v libvpx-vp9 -deadline realtime \
		-flush_packets 1 -f ivf -
}

program zstd 'zstd, compressing and back' debian zstd
zstd_prepare() {
	make_text
}
zstd_run() {
	echo begun
	endless_text | zstd -9 | zstd -d >/dev/null
}

program xz 'xz, compressing' debian xz
xz_prepare() {
	make_text
}
xz_run() {
	endless_text | xz -3
}

program openssl 'OpenSSL, RSA, ECDSA, AES, SHA-2' debian openssl
openssl_run() {
	echo begun
	openssl speed -seconds 99 rsa2048 &
	openssl speed -seconds 99 ecdsap256 &
	openssl speed -seconds 99 -bytes 8192 -evp aes-256-gcm &
	openssl speed -seconds 99 -bytes 8192 sha256 &
	wait
}

program gnupg 'GnuPG, encrypting' debian gpg
gnupg_prepare() {
	make_text
}
gnupg_run() {
	echo begun
	endless_text | gpg --homedir . --no-autostart --batch --symmetric --passphrase corpus --s2k-count 65536 -z 0 >/dev/null
}

program git 'Git, packing' debian git
git_prepare() {
	git init -q
	cp -r /usr/include/linux .
	git add linux
	git write-tree >tree
}
git_pack() {
	git pack-objects -q --revs --no-reuse-object --stdout <tree
}
git_run() {
	rounds git_pack
}

program numpy 'NumPy with OpenBLAS' conda:numpy python
numpy_run() {
	exec python -u -c '
import numpy
a = numpy.random.default_rng(1).random((300, 300))
while True:
    print(numpy.linalg.solve(a @ a, a).sum() + numpy.fft.fft2(a).real.sum() + numpy.sort(numpy.exp(a)).sum())'
}

program python 'Python, parsing and JSON' debian python3
python_run() {
	exec python3 -u -c '
import argparse, ast, json
text = open(argparse.__file__).read()
while True:
    print(len(json.loads(json.dumps(ast.unparse(ast.parse(text)).split()))))'
}

program ruby 'Ruby, RDoc and YAML' debian ruby
ruby_run() {
	exec ruby -Ku -rrdoc -ryaml -e 'STDOUT.sync = true; text = File.read(ARGV[0])
		loop { p YAML.load(RDoc::Markdown.parse(text).parts.map(&:inspect).to_yaml).size }' "$TOP/docs/rates.md"
}

program perl 'Perl, pod2text' debian pod2text
perl_run() {
	rounds pod2text "$(perl -MPod::Simple -e 'print $INC{"Pod/Simple.pm"} =~ s/pm$/pod/r')"
}

program luajit 'LuaJIT, sorting and strings' debian luajit
luajit_run() {
	exec luajit -e 'while true do
		local t, sum = {}, 0
		for i = 1, 20000 do t[i] = ("%d"):format(i * 7919 % 10007) end
		table.sort(t)
		for i = 1, 3e6 do sum = sum + math.sin(i) % #t end
		print(sum) io.flush()
	end'
}

program node 'Node.js, JSON and zlib' debian node vm
node_run() {
	exec node -e 'for (;;) {
		const rows = Array.from({ length: 5000 }, (_, id) => ({ id, name: (id * 7919).toString(36) }));
		const text = JSON.stringify(rows.sort((a, b) => a.name.localeCompare(b.name)));
		fs.writeSync(1, JSON.parse(zlib.gunzipSync(zlib.gzipSync(text))).length + "\n");
	}'
}

program java 'Java with frame pointers, javac' debian javac vm
java_run() {
	rounds javac -J-XX:{+PreserveFramePointer,-UsePerfData} -d . "$TOP/tests/names/Spin.java"
}

program chromium 'Chromium, layout and script' debian chromium frame-pointers
chromium_prepare() {
	cat >page.html <<-'END'
		<body><script>
		setInterval(() => {
			document.body.innerHTML = Array.from({ length: 300 }, () => `<p>${Math.random()} <b>text</b>`).join("");
			console.log("height", document.body.offsetHeight);
		});
		</script>
	END
}
# It gets a network of its own, with nothing on it, and is root there.
chromium_run() {
	DBUS_SESSION_BUS_ADDRESS=disabled: DBUS_SYSTEM_BUS_ADDRESS=disabled: HOME=$PWD \
		unshare --map-root-user --net chromium --headless --no-sandbox --disable-gpu --no-first-run \
		--disable-{background-networking,component-update,sync,crash-reporter} --enable-logging=stderr \
		--user-data-dir=profile "file://$PWD/page.html" 2>&1 | tee -a errors | grep --line-buffered height
}

program musl "zlib's enough.c, static with musl" debian musl-gcc
musl_prepare() {
	# libunwind finds no rule without that index.
	musl-gcc -O2 -static -Wl,--eh-frame-hdr -o enough /usr/share/doc/zlib1g-dev/examples/enough.c
}
musl_run() {
	rounds ./enough 120 9 15
}
