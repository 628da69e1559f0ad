# shellcheck shell=bash
# A throwaway PostgreSQL on a free loopback port. It refuses to run as root.
pg_bin=$(find /usr/lib/postgresql -mindepth 2 -maxdepth 2 -name bin | sort -V | tail -n 1)
pg_dir=$(mktemp -d /tmp/assay-postgres.XXXXXX)
pg_port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
as_postgres() { (cd / && runuser -u postgres -- "$pg_bin/$1" "${@:2}"); }
chown postgres "$pg_dir"
on_exit "rm -rf $pg_dir"
as_postgres initdb --pgdata "$pg_dir" --auth trust --encoding UTF8 --locale C --no-sync >/dev/null
as_postgres pg_ctl start --pgdata "$pg_dir" --wait --silent --log "$pg_dir/log" \
  -o "-p $pg_port -k $pg_dir -c listen_addresses=127.0.0.1 -c fsync=off -c max_connections=300"
on_exit "as_postgres pg_ctl stop --pgdata $pg_dir --mode immediate --silent"
export ASSAY_TEST_POSTGRES="postgres://postgres@127.0.0.1:$pg_port/postgres?sslmode=disable"
