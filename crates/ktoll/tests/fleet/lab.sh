#!/bin/sh
# A network of sshd servers, in user, PID, mount and network namespaces that the caller has made.
# All its files are in a tmpfs on /run, and all of it ends when standard input does.
# Usage: lab.sh KTOLL. Each line of standard input is a host: NAME COMMAND..., and `.` ends them.
# The command runs in the host's own namespaces before its sshd starts.
set -eu
PATH=$PATH:/usr/sbin:/sbin

accounts() {
    printf 'root:x:0:0::/run/user:/bin/sh\nops:x:1000:1000::/run/home:%s\n' "$1"
}

# What follows is for the hosts' commands.

dead() {
    echo >"/run/ready/$name"
    exit
}

noexec() {
    for folder; do mount -o remount,noexec "$folder"; done
}

# The login shell runs these commands first. The command that it was given is "$2".
on_login() {
    printf '#!/bin/sh\n%s\nexec /bin/sh "$@"\n' "$1" >"/run/lab/$name.shell"
    chmod +x "/run/lab/$name.shell"
    shell=/run/lab/$name.shell
}

# Sessions find the script $2 in place of the program $1.
replace() {
    mkdir "/run/lab/$name.bin"
    printf '#!/bin/sh\n%s\n' "$2" >"/run/lab/$name.bin/$1"
    chmod +x "/run/lab/$name.bin/$1"
    on_login "PATH=/run/lab/$name.bin:\$PATH"
}

machine() {
    replace uname "[ \"\$1\" = -m ] && echo $1 || echo Linux"
}

# The measurement stops as it starts.
# shellcheck disable=SC2016
frozen() {
    replace timeout '[ "$2" = ./ktoll ] && set -- "$1" sh -c "kill -STOP \$\$"; exec /usr/bin/timeout "$@"'
}

# BusyBox's `timeout` forks a watcher, which holds the command's output until it gets a CPU.
# shellcheck disable=SC2016
slow_watcher() {
    replace timeout '[ "$2" = ./ktoll ] || while [ -e probe ]; do sleep 0.1; done &
        exec /usr/bin/timeout "$@"'
}

# Sessions see nothing but a static BusyBox: no loader and no C library.
busybox_only() {
    root=/run/lab/$name.root
    mkdir -p "$root/bin"
    cp "$(command -v busybox)" "$root/bin"
    for tool in $(busybox --list); do [ -e "$root/bin/$tool" ] || ln "$root/bin/busybox" "$root/bin/$tool"; done
    for folder in dev proc sys tmp; do
        mkdir "$root/$folder"
        mount --rbind "/$folder" "$root/$folder"
    done
    on_login "exec unshare --map-root-user --root=$root /bin/sh \"\$@\""
}

host() {
    name=$1 number=$2 shell=/bin/sh
    hostname "$name"
    for folder in /tmp /var/tmp /dev/shm /run/home; do mount -t tmpfs none "$folder"; done
    ip link add name eth0 type veth peer name "host$number" netns 1
    nsenter --target 1 --net ip link set dev "host$number" master switch up
    ip address add "192.0.2.$number/24" dev eth0
    ip link set dev eth0 up
    ip link set dev lo up
    eval "$3"
    accounts "$shell" >"/run/lab/$name.passwd"
    mount --bind "/run/lab/$name.passwd" /etc/passwd
    # Not being root, sshd changes no user, which a namespace with one user could not allow.
    exec unshare --map-user=1000 --map-group=1000 \
        "$(command -v sshd)" -D -e -f /run/lab/sshd_config -o "PidFile=/run/ready/$name"
}

if [ "$1" = host ]; then
    shift
    host "$@"
fi

mount -t tmpfs none /run
mkdir /run/bin /run/home /run/lab /run/ready /run/user
strip -o /run/bin/ktoll "$1"
cp "$0" /run/lab/lab.sh
cp -r "$(dirname "$0")/../../../../deploy" /run/user
for folder in /tmp /var/tmp /dev/shm; do mount -t tmpfs none "$folder"; done
cd /run/lab
accounts /bin/sh >passwd
mount --bind passwd /etc/passwd
# Name servers are out of reach, and should not be waited for.
printf 'passwd: files\ngroup: files\nhosts: files\n' >nsswitch.conf
mount --bind nsswitch.conf /etc/nsswitch.conf
ip link set dev lo up
ip link add name switch type bridge
ip address add 192.0.2.1/24 dev switch
ip link set dev switch up

for key in host_key user_key other_key; do ssh-keygen -q -t ed25519 -N '' -f "$key"; done
echo "[192.0.2.*]:2222 $(cat host_key.pub)" >known_hosts
cat >sshd_config <<END
Port 2222
HostKey /run/lab/host_key
AuthorizedKeysFile /run/lab/user_key.pub
StrictModes no
KexAlgorithms curve25519-sha256
Ciphers aes128-gcm@openssh.com
Subsystem sftp internal-sftp
END
cat >/run/user/ssh_config <<END
Include /run/user/more_config
User ops
Port 2222
IdentityFile /run/lab/user_key
UserKnownHostsFile /run/lab/known_hosts
GlobalKnownHostsFile none
END

number=1 names=''
while read -r name command && [ "$name" != . ]; do
    number=$((number + 1)) names="$names $name"
    printf 'Host %s\nHostName 192.0.2.%s\n' "$name" "$number" >>/run/user/ssh_config
    echo "$name" >>/run/user/hosts
    unshare --net --mount --uts sh lab.sh host "$name" "$number" "$command" >"$name.log" 2>&1 &
    echo $! >"$name.pid"
done
for name in $names; do
    until [ -s "/run/ready/$name" ]; do
        if ! kill -0 "$(cat "$name.pid")" 2>/dev/null && [ ! -s "/run/ready/$name" ]; then
            cat "$name.log" >&2
            exit 1
        fi
        sleep 0.05
    done
done
echo ready
read -r _ || :
