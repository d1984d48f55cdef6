# SPDX-License-Identifier: GPL-2.0-or-later
# The causes of waits in Debian's PostgreSQL and nginx. Both listen on sockets in the case's folder.

# shellcheck source=tests/lib/causes.sh
source "$TOP/tests/lib/causes.sh"

as_other_user() {
	if ((EUID)); then "$@"; else unshare --map-user=1000 --map-group=1000 "$@"; fi
}

sql() {
	psql -qAt -h "$PWD" -U "$1" postgres -c "$2"
}

# One session holds a table through a query of 2 s. That is past deadlock_timeout, whose signal
# interrupts the three that wait.
# record_postgres SOURCE
record_postgres() {
	local programs=$TOP/build/workloads/postgresql-15.tree/usr/lib/postgresql/15/bin server session sessions=()

	as_other_user "$programs/initdb" --no-sync --auth trust --username admin --locale C data >initdb.log
	as_other_user "$programs/postgres" -D data -k "$PWD" -c listen_addresses= -c fsync=off -c jit=off \
		2>server.log &
	await_line server.log 'ready to accept'
	read -r server <data/postmaster.pid
	sql admin 'create table orders as select generate_series(1, 1000) id; create user batch superuser;
		create user web superuser'
	start_recording run --capture "$1" --mode wall -F 1000 -p "$server"
	sql batch "lock orders;
		do 'begin while (select count(*) from pg_locks where not granted) < 3 loop perform pg_sleep(0.01);
			end loop; end';
		set statement_timeout = '2s';
		select sum(sqrt(a.id + b.id + c.id)) from orders a, orders b, orders c" 2>batch.log &
	sessions+=($!)
	await is_locked
	for session in 1 2 3; do
		sql web "update orders set id = id where id = $session" &
		sessions+=($!)
	done
	wait "${sessions[@]}" || true
	stop_recording
	kill -QUIT "$server"
	wait
	rm -r data
}

is_locked() {
	[[ $(sql admin "select count(*) from pg_locks where mode = 'AccessExclusiveLock'") != 0 ]]
}

check_postgres() {
	expect_min "the sessions' wait for the lock, s" "$(calc "$(weight run ';ProcSleep;') / 1e6")" 3
	expect_min "that ends in the holder's executor, %" \
		"$(caused run ';ProcSleep;' '\[blocked by postgres\];.*;standard_ExecutorRun;')" 90
	expect_match "the report opens with it" "$(hrsample report run.data | head -n 12 | tr '\n' ' ')" \
		'waiting[^%]*%[^%]*postgres: web postgres[^%]* held up by postgres: batch postgres'
	expect_match "--sort pid tells the processes apart" "$(hrsample report --sort pid --idle run.data)" \
		'[0-9] postgres: checkpointer'
}

test_case postgres_by_perf native
postgres_by_perf_guest() {
	record_postgres perf
}
postgres_by_perf_check() {
	check_postgres
}

test_case postgres tcg 6.12 slow
postgres_guest() {
	record_postgres module
}
postgres_check() {
	check_postgres
}

# record_nginx SOURCE
record_nginx() {
	local backend proxy

	python3 "$TOP/tests/workloads/slow_backend.py" >backend.out &
	backend=$!
	await_line backend.out port
	cat >nginx.conf <<-END
		user $(id -un) $(id -gn); daemon off; pid pid; events {}
		http {
			$(printf '%s_temp_path .; ' client_body proxy fastcgi uwsgi scgi)
			access_log off;
			server { listen unix:$PWD/socket; location / { proxy_pass http://127.0.0.1:$(truth backend port); } }
		}
	END
	"$TOP/build/workloads/nginx.tree/usr/sbin/nginx" -p "$PWD" -c nginx.conf -e stderr &
	proxy=$!
	await curl -sf --noproxy '*' --unix-socket socket http://localhost/
	curl -sf --noproxy '*' --unix-socket socket 'http://localhost/[1-1000]' &
	record run --capture "$1" --mode wall -F 1000 -p "$proxy,$backend" -d 2
	kill $! "$proxy" "$backend"
}

check_nginx() {
	expect_min "nginx's waits that end in the Python function, %" \
		"$(caused run '^nginx;.*;epoll_wait;' '\[blocked by python3?\];.*;build_invoice ')" 80
	expect_match "the report opens with it" "$(hrsample report run.data | head -n 14 | tr '\n' ' ')" \
		'nginx: worker process[^%]* held up by python3? slow_backend.py'
	expect_no_match "a title holds no argument" "$(hrsample report --sort pid --idle run.data)" 'nginx\.conf'
}

test_case nginx_by_perf native
nginx_by_perf_guest() {
	record_nginx perf
}
nginx_by_perf_check() {
	check_nginx
}

test_case nginx tcg 6.12 slow
nginx_guest() {
	record_nginx module
}
nginx_check() {
	check_nginx
}
