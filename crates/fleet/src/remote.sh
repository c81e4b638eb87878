# shellcheck shell=sh
# What a host runs. It comes on standard input, followed by `offer` and a call of `main`.
# Nothing more is sent until it asks, so neither the shell nor `head` can read too far.

say() {
    # The first newline ends whatever an rc file left unfinished.
    printf '\n@ktoll@ %s\n' "$*"
}

remove_folder() {
    cd / || :
    [ -z "$folder" ] || rm -rf "$folder"
    folder=''
}

clean_up() {
    trap '' HUP INT TERM PIPE
    [ -z "$worker" ] || { kill "$worker" && wait "$worker"; } 2>/dev/null
    # A shell that has only just forked may swallow any other signal.
    [ -z "$watcher" ] || { kill -KILL "$watcher" && wait "$watcher"; } 2>/dev/null
    watcher='' worker=''
    remove_folder
}

finish() {
    clean_up
    say "$@"
    exit 0
}

# Makes and enters a private folder that has room for $1 KiB and lets programs run.
enter_folder() {
    for parent in "$TMPDIR" /tmp /var/tmp /dev/shm "$XDG_RUNTIME_DIR" "$HOME"; do
        case $parent in /*) ;; *) continue ;; esac
        folder=$(mktemp -d "$parent/ktoll.XXXXXXXX" 2>/dev/null) || continue
        # access(2) denies execution on a noexec mount, but not every shell's `test` asks it.
        if cd "$folder" && has_room "$1" && echo '#!/bin/sh' >probe && chmod 700 probe && ./probe; then
            return
        fi 2>/dev/null
        remove_folder
    done
    finish no-folder
}

has_room() {
    df -Pk . | {
        read -r _
        # Where df does not know, trying will tell.
        read -r _ size _ free _ || return 0
        [ "$size" = 0 ] || ! [ "$free" -lt "$1" ]
    }
}

# Runs a command for at most $1 seconds. A connection that is cut in silence never ends by itself.
start() {
    if command -v timeout >/dev/null; then timeout "$@" <&3 & else shift; "$@" <&3 & fi
    worker=$!
}

await() {
    wait "$worker"
    status=$?
    worker=''
    return "$status"
}

# Usage: fetch NUMBER BYTES NAME
fetch() {
    say send "$1"
    # Only `head` may have the file open. A child of `timeout` that did could keep it from running.
    # shellcheck disable=SC2016
    start 3600 /bin/sh -c 'exec head -c "$1" >"$2"' sh "$2" "./$3"
    if ! { await && [ "$(($(wc -c <"./$3")))" = "$2" ] && chmod 700 "./$3"; }; then
        finish no-copy "$folder"
    fi
}

own_libc() {
    getconf GNU_LIBC_VERSION 2>/dev/null && return
    for loader in /lib/ld-musl-*; do
        [ -e "$loader" ] && echo musl && return
    done
}

# Usage: main SECONDS ARGUMENT...
main() {
    seconds=$1 folder='' watcher='' worker=''
    shift
    # A background job's own standard input is /dev/null.
    exec 3<&0
    trap clean_up EXIT
    trap 'exit 1' HUP INT TERM PIPE
    say hello

    for tool in uname mktemp chmod head wc rm; do
        command -v "$tool" >/dev/null || finish no-tool "$tool"
    done
    [ "$(uname -s)" = Linux ] || finish not-linux "$(uname -s)"
    machine=$(uname -m)
    offer "$machine" program || finish no-program "$machine"

    if ./ktoll --version >/dev/null 2>&1; then
        set -- ./ktoll "$@"
    elif offer "$machine" libraries; then
        set -- ./loader --library-path . ./ktoll "$@"
        ./loader --library-path . ./ktoll --version >/dev/null || finish no-start
        say own-libc "$(own_libc)"
    else
        ./ktoll --version >/dev/null
        finish no-start
    fi

    say measuring
    start "$seconds" "$@"
    # The input ends when the connection does.
    { read -r _ <&3; while kill "$worker"; do sleep 1; done; } >/dev/null 2>&1 &
    watcher=$!
    await
    finish ended "$?"
}
