//! Real programs give identical results.

use crate::harness::{Ran, same, shell};

#[track_caller]
fn succeeds(script: &str) -> Ran {
    let ran = same(&shell(&format!("set -e\n{script}")));
    assert_eq!((ran.status, ran.stderr.as_str()), (0, ""));
    ran
}

#[test]
fn shell_scripts() {
    succeeds("while read -r line; do echo \"<$line>\"; done").buffered();
    succeeds("while read -r n; do case $n in *000) head -n 2; echo $n;; esac; done").buffered();
    succeeds("while read -r n; do echo $n; [ $n != 9000 ] || break; done > a; cat a -").buffered();
    succeeds("bash -c 'while read -r n; do echo $n; done; dd bs=1 if=in status=none'").buffered();
}

#[test]
fn coreutils() {
    succeeds(
        "dd bs=1 count=9000 of=a status=none; head -c 99; dd ibs=3 obs=5 conv=swab status=none
         sort -r in | uniq | tee b | cut -c 2- > c; cp b d; split -l 9000 d; sha256sum a b c x*",
    )
    .buffered();
}

#[test]
fn tar() {
    succeeds(
        "for n in 1 2 3 4 5 6; do cat in; done > big
         tar -b 1 --mtime=@0 -cf all.tar big f1; mkdir x; tar -b 1 -xf all.tar -C x",
    );
}

#[test]
fn sqlite3() {
    succeeds(
        "sqlite3 db 'pragma page_size=512' 'pragma synchronous=off' 'create table t(n)' \
             '.import in t' 'create index i on t(n)' 'delete from t where n % 3' \
             'pragma integrity_check' 'select sum(n) from t'",
    );
}

#[test]
fn git() {
    succeeds(
        "export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_DATE='@1 +0000' GIT_COMMITTER_DATE='@1 +0000'
         git init -q -b main r; cd r; git config user.name test; git config user.email test@localhost
         cp ../in a; git add a; git commit -q -m one
         dd bs=1 skip=9 status=none > a; git commit -q -am two
         git gc -q; git fsck; git log -p; rm -rf .git",
    )
    .buffered();
}

#[test]
fn python() {
    succeeds(
        "/usr/bin/python3 -u -c '
import os, subprocess
for n in range(9000): print(n)
for _ in range(9000): os.write(1, os.read(0, 3))
subprocess.run([\"head\", \"-c\", \"9\"])
with open(\"a\", \"w+b\", buffering=0) as f:
    for n in range(9000): f.write(b\"%d\" % n)
    f.seek(5); print(f.read(9))'",
    )
    .buffered();
}

#[test]
fn perl() {
    succeeds(
        r#"perl -e '$| = 1; $SIG{USR1} = sub { print "caught\n" }; print "$_\n" for 1..9000;
             kill USR1 => $$; system "head -c 9"; print $b while sysread STDIN, $b, 2; print -s STDOUT'"#,
    )
    .buffered();
}

#[test]
fn a_make_build() {
    succeeds(
        r#"printf '%s\n' 'all: app copy; ./app' 'app: app.c; cc -o app app.c' \
             'copy: ; dd bs=1 if=in of=copy status=none' \
             'app.c: ; (echo "int n[] = {"; while read n; do echo $$n,; done < in; echo "}; int main() { return n[0] - 1; }") > app.c' > Makefile
           make -s -j2"#,
    )
    .buffered();
}
