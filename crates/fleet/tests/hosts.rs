//! Hosts files, as people save them.

use std::collections::HashSet;

use ktoll_fleet::{Hosts, Target};

fn names(text: &str) -> Vec<String> {
    Hosts::parse(text).unwrap().targets.iter().map(Target::to_string).collect()
}

#[test]
fn every_way_to_save_a_list_reads_alike() {
    for text in [
        "web1\nops@db1:2222",
        "\u{feff}web1\r\nops@db1:2222\r\n\r\n\u{1a}",
        "web1\rops@db1:2222\r",
        "# Fleet\n\n  web1\t# the old one\n\u{a0}ops@db1:2222\u{200b} \n",
        "\"web1\",\n'ops@db1:2222';\n,,\n",
        "---\n- web1\n- ssh://ops@db1:2222/\n",
        "```\n• web1\n* “ops@db1:2222”\n```",
        "[web]\nweb1\n[db]\nops@[db1]:2222\nweb1\n",
        "  hosts (2):\n    web1\n    ops@db1:2222\n",
        "Hostname\nweb1\nops@db1:2222\n",
        "rack,Host Name,name\n\"a, 1\",web1,x\nb,\"ops@db1:2222\",y\n",
        "Our fleet,,\n\nhost,notes\nweb1,\"two\nlines,x\"\nops@db1:2222,19\" rack\nTotal,2\n",
        "\u{1b}[01;31m\u{1b}[Kweb\u{1b}[m1\nops@db1:2222\n",
        "sep=;\nServer;Owner\nweb1;a b\nops@db1:2222;\n",
        "| host | use |\n|---|---|\n| web1 | a |\n| ops@db1:2222 | b |\n",
    ] {
        assert_eq!(names(text), ["web1", "ops@db1:2222"], "{text:?}");
    }
}

#[test]
fn a_line_that_might_have_been_a_host_gets_a_note() {
    let notes = Hosts::parse("host\nweb1\nweb1\n").unwrap().notes;
    assert_eq!(
        notes,
        ["line 1 was taken for a heading", "line 3 repeats line 2; each host is measured once"]
    );
    assert_eq!(names("server\nhost\n"), ["server", "host"]);
}

#[test]
fn addresses_keep_their_meaning_and_get_plain_file_names() {
    for (text, file) in [
        ("10.0.0.1", "10.0.0.1.json"),
        ("a@corp@db1:22", "a@corp@db1+22.json"),
        ("db1+22", "db1%2B22.json"),
        ("fe80::1%eth0", "fe80++1%25eth0.json"),
        ("[::1]:22", "%5B++1%5D+22.json"),
        ("büro", "büro.json"),
    ] {
        let target: Target = text.parse().unwrap();
        assert_eq!((&*target.to_string(), &*target.file_name()), (text, file));
    }
}

#[test]
fn a_bad_line_is_named_with_its_cause() {
    for (line, cause) in [
        ("-v", "cannot start with '-'"),
        ("-l@db1", "user name cannot start with '-'"),
        ("ops@-v", "host name cannot start with '-'"),
        ("db$HOME", "cannot contain '$'"),
        ("`id`@db1", "cannot contain '`'"),
        ("../db1", "cannot contain '/'"),
        (".db1", "cannot start with '.'"),
        ("db\u{1b}c", "cannot contain '\\u{1b}'"),
        ("db1;db2", "one host a line"),
        ("10.0.0.1 db1", "one host a line"),
        ("db1:0", "port"),
        ("db1:ssh", "port"),
        ("ops@", "is empty"),
        ("db[01:09]", "not expanded"),
        ("db1 ansible_host=10.0.0.1", "Ansible inventory"),
        ("[all:vars]", "Ansible inventory"),
        (&"a".repeat(251), "too long"),
    ] {
        let message = Hosts::parse(&format!("web1\n{line}\n")).unwrap_err().to_string();
        assert!(message.starts_with("line 2 is ") && message.contains(cause), "{message}");
    }
}

#[test]
fn no_hosts_an_open_quote_and_too_many_are_refused() {
    assert!(Hosts::parse("# none\n").unwrap_err().to_string().contains("no host"));
    let open = Hosts::parse("host,notes\nweb1,\"a\nweb2,b\n").unwrap_err();
    assert!(open.to_string().contains("never closed"));
    let many: String = (0..=100_000).map(|number| format!("h{number}\n")).collect();
    assert!(Hosts::parse(&many).unwrap_err().to_string().contains("limit of 100,000"));
}

#[test]
fn whatever_is_accepted_is_plain_and_has_a_file_of_its_own() {
    let pieces: Vec<_> =
        "a b c d e f g h db web 0 1 2 3 22 . - _ + @ : :: % [ ] / $ ' \" , ; # \n \t é host"
            .split(' ')
            .collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut targets = HashSet::new();
    for _ in 0..20_000 {
        let text: String =
            (0..random.usize(1..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        targets.extend(Hosts::parse(&text).map(|hosts| hosts.targets).unwrap_or_default());
    }
    assert!(targets.len() > 1000);
    for target in &targets {
        let (text, file) = (target.to_string(), target.file_name());
        assert_eq!(text.parse().as_ref(), Ok(target));
        assert!(!file.starts_with(['-', '.']) && !file.contains(['/', '$', '\'', '"', ';', '\t']));
    }
    assert_eq!(targets.iter().map(Target::file_name).collect::<HashSet<_>>().len(), targets.len());
}
