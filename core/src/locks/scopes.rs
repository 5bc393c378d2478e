//! Which locks conflict, as places in an index that can be probed without a scan.
//!
//! A component has an entry *at* its target and one *inside* each thing above it. So a table's
//! lock finds those on its partitions with one probe, however many they are.

use std::collections::BTreeSet;
use std::rc::Rc;

use crate::partitions::fold_keys;
use crate::records::{Component, DatabaseName, TableName, Target};
use crate::values::LockType::{self, Exclusive, ExclusiveWrite, SharedRead, SharedWrite};

/// A scope, and the code of a type of lock. The types share the scope's text, which may be long.
pub(super) type Place = (Rc<str>, u64);

impl LockType {
    fn conflicts(self) -> &'static [Self] {
        match self {
            SharedRead => &[Exclusive],
            SharedWrite => &[ExclusiveWrite, Exclusive],
            ExclusiveWrite => &[SharedWrite, ExclusiveWrite, Exclusive],
            Exclusive => &[SharedRead, SharedWrite, ExclusiveWrite, Exclusive],
        }
    }

    fn code(self) -> u64 {
        match self {
            SharedRead => 1,
            SharedWrite => 2,
            ExclusiveWrite => 3,
            Exclusive => 4,
        }
    }
}

fn database_scopes(database: &DatabaseName) -> [String; 2] {
    at_and_inside(database.to_string())
}

fn at_and_inside(at: String) -> [String; 2] {
    let inside = [&at, "/"].concat();
    [at, inside]
}

/// The scopes at a table and inside it.
pub(super) fn table_scopes(table: &TableName) -> [String; 2] {
    at_and_inside([&table.database.to_string(), "/", &table.name].concat())
}

/// The scopes at and inside each level, from the database down to the target.
fn levels(target: &Target) -> Vec<[String; 2]> {
    match target {
        Target::Mutex(key) => vec![[format!("/{key}"), String::new()]],
        // No name holds a NUL.
        Target::Keys(table) => vec![[format!("{table}\0"), String::new()]],
        Target::Database(database) => vec![database_scopes(database)],
        Target::Partition(table, partition) => {
            let mut levels = vec![database_scopes(&table.database), table_scopes(table)];
            if !partition.is_empty() {
                levels.push([[levels[1][1].as_str(), &fold_keys(partition)].concat(), String::new()]);
            }
            levels
        }
    }
}

/// Where a request stands in the index.
pub(super) fn entries(components: &[Component]) -> BTreeSet<Place> {
    let mut places = BTreeSet::new();
    for component in components {
        let mut levels = levels(&component.target);
        let at = levels.pop().map(|[at, _]| at);
        let scopes = levels.into_iter().map(|[_, inside]| inside).chain(at);
        places.extend(scopes.map(|scope| (scope.into(), component.lock_type.code())));
    }
    places
}

/// Where the requests that conflict with it stand.
pub(super) fn probes(components: &[Component]) -> BTreeSet<Place> {
    let mut places = BTreeSet::new();
    for Component { target, lock_type, .. } in components {
        let levels: Vec<[Rc<str>; 2]> = levels(target).into_iter().map(|scopes| scopes.map(Rc::from)).collect();
        let is_database = matches!(target, Target::Database(_));
        // Hive's one exemption: reading a database does not conflict with anything inside it.
        let inside = levels
            .last()
            .map(|[_, inside]| inside)
            .filter(|inside| !(inside.is_empty() || is_database && *lock_type == SharedRead));
        for other in lock_type.conflicts() {
            let reads_database_above = levels.len() > 1 && *other == SharedRead;
            let above = levels.iter().skip(reads_database_above.into()).map(|[at, _]| at);
            places.extend(above.chain(inside).map(|scope| (scope.clone(), other.code())));
        }
    }
    places
}
