//! The core's modules depend only downward.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

/// From the bottom, a layer to a line. A module may use only those that come before it, so no two form a circle.
const LAYERS: &[&str] = &[
    "error extensible ids sync fork interrupt allowance limits location",
    "values records storage partitions api",
    "host db prelude",
    "rights catalog txns locks segments statistics compaction",
    "lifecycle tables access ownership metastore upkeep upgrade moving",
    "operations copying engine sessions handles local",
];

/// The code of one file, without its comments.
struct Source {
    path: String,
    code: String,
}

impl Source {
    fn new(path: &str, text: &str) -> Self {
        let lines: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        Self { path: path.to_owned(), code: lines.join("\n") }
    }

    fn module(&self) -> &str {
        word(&self.path)
    }

    /// The first name of each path that starts at the crate's root. It is empty where the root itself is imported.
    fn imports(&self) -> Vec<String> {
        let depth = self.path.trim_end_matches("/mod.rs").split('/').count();
        let (code, tests) = self.code.split_once("#[cfg(test)]\nmod tests").unwrap_or((&self.code, ""));
        let code = code.replace("{super::", "super::").replace(&"super::".repeat(depth), "crate::") + tests;
        let code = code.replace("crate as ", "crate::*");
        code.split("crate::").skip(1).flat_map(first_names).map(str::to_owned).collect()
    }

    /// The methods that it adds to a type and shows to other modules, with that type.
    fn methods(&self) -> Vec<(&str, &str)> {
        let (mut methods, mut owner) = (Vec::new(), None);
        for line in self.code.lines() {
            if line.starts_with("impl") && !line.contains(" for ") {
                owner = line
                    .rsplit("> ")
                    .find_map(|part| part.split(' ').map(word).find(|name| name.starts_with(char::is_uppercase)));
            } else if line.starts_with('}') {
                owner = None;
            } else if let Some(owner) = owner
                && let Some(rest) =
                    ["    pub fn ", "    pub(crate) fn "].iter().find_map(|start| line.strip_prefix(start))
            {
                methods.push((owner, word(rest)));
            }
        }
        methods
    }

    fn defines(&self, kind: &str, name: &str) -> bool {
        self.code.split(&format!("{kind} ")).skip(1).any(|rest| word(rest) == name)
    }
}

fn word(text: &str) -> &str {
    text.split(|character: char| !character.is_alphanumeric() && character != '_').next().unwrap()
}

/// Of `a::b` that is `a`, and of `{a::{b, c}, d}` they are `a` and `d`.
fn first_names(path: &str) -> Vec<&str> {
    let (mut names, mut depth) = (Vec::new(), 0);
    if !path.starts_with('{') {
        return vec![word(path)];
    }
    for (at, character) in path.char_indices() {
        depth += i32::from(character == '{') - i32::from(character == '}');
        match (depth, character) {
            (0, _) => break,
            (1, '{' | ',') => names.push(path[at + 1..].trim_start()),
            _ => {}
        }
    }
    names.into_iter().filter(|rest| !rest.starts_with('}')).map(word).collect()
}

fn violations(sources: &[Source]) -> Vec<String> {
    let heights: BTreeMap<_, _> = LAYERS.iter().flat_map(|layer| layer.split(' ')).zip(0..).collect();
    let height =
        |source: &Source| *heights.get(source.module()).unwrap_or_else(|| panic!("give {} a layer", source.path));
    let mut found = Vec::new();
    for source in sources {
        for import in source.imports() {
            // A name that is no module's is one of the root's exports, which could hide anything.
            if heights.get(import.as_str()).is_none_or(|its| *its > height(source)) {
                found.push(format!("{} imports {import}", source.path));
            }
        }
        // A method needs no import, so one that is added to a lower module's type is looked for by its name.
        let below: Vec<_> = sources.iter().filter(|other| height(other) < height(source)).collect();
        let is_below =
            |kinds: &[&str], name| kinds.iter().any(|kind| below.iter().any(|other| other.defines(kind, name)));
        for (owner, method) in source.methods() {
            if is_below(&["struct", "enum"], owner) && !is_below(&["fn"], method) {
                let calls = [format!(".{method}("), format!("{owner}::{method}(")];
                let callers = below
                    .iter()
                    .filter(|other| other.code.contains(owner) && calls.iter().any(|call| other.code.contains(call)));
                found.extend(callers.map(|other| format!("{} calls {owner}::{method} of {}", other.path, source.path)));
            }
        }
    }
    found
}

fn read(root: &Path, directory: &Path, sources: &mut Vec<Source>) {
    for entry in fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        let name = path.strip_prefix(root).unwrap().to_str().unwrap();
        if path.is_dir() {
            read(root, &path, sources);
        } else if name != "lib.rs" {
            sources.push(Source::new(name, &fs::read_to_string(&path).unwrap()));
        }
    }
}

fn core() -> Vec<Source> {
    let (root, mut sources) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Vec::new());
    read(&root, &root, &mut sources);
    sources
}

#[test]
fn nothing_depends_upward() {
    assert_eq!(violations(&core()), [""; 0]);
}

#[test]
fn every_way_upward_is_found() {
    let upper = "impl Txn {\n    pub fn end(&self) {}\n}";
    for (path, code) in [
        ("txns/pins.rs", "use crate::locks::queue;"),
        ("txns/pins.rs", "use crate::{db::{Db, log}, locks};"),
        ("txns/pins.rs", "fn f() { super::super::locks::f() }"),
        ("txns/mod.rs", "use super::locks;"),
        ("txns/pins.rs", "use super::{super::locks};"),
        ("txns/pins.rs", "use crate::Store;"),
        ("txns/pins.rs", "use crate::{*};"),
        ("txns/pins.rs", "use crate as root;"),
        ("txns/pins.rs", "struct Txn; fn f(txn: Txn) { txn.end() }"),
    ] {
        let found = violations(&[Source::new(path, code), Source::new("locks/mod.rs", upper)]);
        assert_eq!(found.len(), 1, "{code}: {found:?}");
    }
}

#[test]
fn no_record_is_on_the_wire() {
    let records: Vec<_> = core().into_iter().filter(|source| source.module() == "records").collect();
    assert!(!records.is_empty());
    for source in records {
        assert!(!source.code.contains("JsonSchema"), "{}", source.path);
    }
}
