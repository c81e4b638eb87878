//! Tests on made-up `/proc` and `/sys` trees.

mod activity;
mod cgroups;
mod machines;
mod settings;

use std::fs;

use crate::root::Root;

struct Tree(tempfile::TempDir);

impl Tree {
    fn with(files: &[(&str, &str)]) -> Self {
        let tree = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(path, text)| tree.put(path, text));
        tree
    }

    fn put(&self, path: &str, text: &str) {
        let path = self.0.path().join(path.replace("CPUS", crate::root::CPUS));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{text}\n")).unwrap();
    }

    fn root(&self) -> Root {
        Root::fake(self.0.path())
    }

    fn facts(&self) -> ktoll_record::Host {
        crate::facts_of(&self.root())
    }
}
