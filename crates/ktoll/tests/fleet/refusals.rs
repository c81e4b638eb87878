//! What is refused before any host is contacted.

use crate::lab::{Lab, MEASURE, QUICK};

#[test]
fn bad_input_is_named_and_nothing_is_lost() {
    let lab = Lab::new(&["db1"]);
    lab.write("bad", "db1\n-v\n");
    lab.ask("mkdir other foreign; echo notes >foreign/db1.json");
    lab.ask("ktoll measure syscall.getuid --repetitions 1 -o other/db1.json");
    let before = lab.ask("cat other/* foreign/*");
    let measure = |flags| format!("{MEASURE} {QUICK} {flags}");
    for (command, cause) in [
        ("ktoll measure --hosts bad".to_owned(), "line 2 is \"-v\""),
        ("ktoll measure --hosts missing".to_owned(), "No such file"),
        ("ktoll measure --hosts /dev/null".to_owned(), "names no host"),
        ("ktoll measure --hosts /dev/zero".to_owned(), "limit of 16 MiB"),
        ("ktoll measure --hosts /bin/true".to_owned(), "not text"),
        ("ktoll measure --hosts hosts --ssh-config missing".to_owned(), "cannot read \"missing\""),
        ("ktoll measure --into x".to_owned(), "--hosts"),
        (format!("PATH=/run/bin {MEASURE}"), "install the OpenSSH client"),
        (measure("no.such-case"), "no.such-case"),
        (measure("--list"), "cannot be used with"),
        (measure("--jobs 0"), "from 1 to 256"),
        (measure("--timeout 0s"), "from 1s to 1h"),
        (measure("--binary hosts"), "not a Linux program"),
        (measure("--binary /bin/true --binary /bin/false"), "another --binary"),
        (measure("--into hosts"), "cannot make the folder"),
        (measure("--into /proc"), "cannot save to"),
        (measure("-o results"), "--into"),
        (measure("--into other"), "another measurement, without libc.getpid"),
        (measure("--into foreign"), "--again"),
    ] {
        let ran = lab.run(&command);
        assert!(ran.status == 2 && ran.stderr.contains(cause), "{command}: {ran:#?}");
    }
    assert_eq!(lab.ask("cat other/* foreign/*"), before);
    assert_eq!(lab.run("grep Accepted /run/lab/db1.log").status, 1);
}
