//! A snapshot as an Iceberg table, for engines that have no txnstore. It is written when it is first asked for,
//! into a directory of the table that the cleaner owns.

mod avro;
mod conformance;
mod deletes;
mod files;
mod manifests;
mod metadata;
mod schema;

use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use txnstore_core::location::{Location, Part, join};
use txnstore_core::operations::{ExportListing, FindExports, ListFiles, Reader, RecordExport};
use txnstore_core::{CommitNumber, Error, ErrorKind, Result, TxnId};

use self::files::{Draft, NOTES_FILE, held_keys};
use self::manifests::{Content, Manifest, Manifests};
use self::schema::Definition;
use crate::Store;
use crate::files::{Drafts, Home, machine};

/// Readers tell a file of metadata from a table's directory by this ending.
const METADATA_FILE: &str = "v1.metadata.json";
const MANIFEST_LIST: &str = "snapshot.avro";

/// Readers skip a whole manifest by its partitions, and read several at once.
const ENTRIES_PER_MANIFEST: usize = 2000;

const ENDS_URI_PATH: [char; 2] = ['?', '#'];

/// An Iceberg table.
#[doc(hidden)]
pub struct IcebergTable {
    /// The path or URL of its file of metadata.
    pub location: String,
    pub metadata: Json,
}

impl IcebergTable {
    pub fn adapt_to_duckdb(&mut self) {
        metadata::adapt_to_duckdb(&mut self.metadata, machine::now_ms());
    }
}

/// Whether what has not been exported yet may be written.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq)]
pub enum IfAbsent {
    Export,
    GiveNone,
}

/// One snapshot of one table.
struct Subject<'a> {
    store: &'a Store,
    name: &'a str,
    txn_id: Option<TxnId>,
    at: Option<CommitNumber>,
    listing: ExportListing,
    definition: Definition,
    home: Home,
}

impl Store {
    /// The location of the metadata for what a transaction sees of a table, or for its latest commit.
    #[doc(hidden)]
    pub fn export_iceberg(&self, table: &str, txn_id: Option<TxnId>) -> Result<String> {
        crate::export::require_reachable(&*self.files().local)?;
        let wanted = FindExports { table: table.to_owned(), txn_id, ..Default::default() };
        if self.files().is_read_only && self.ops().find_exports(wanted)?.directories.is_empty() {
            return Err(Error::read_only());
        }
        if let Some(by_server) = self.files().export_on_server(table, txn_id) {
            return by_server;
        }
        let subject = Subject::new(self, table, txn_id, None)?;
        Ok(subject.find()?.map_or_else(|| subject.export(), Ok)?.location)
    }

    /// A table's latest commit, with its tags as refs. It leaves out a tag that Iceberg cannot show beside that.
    #[doc(hidden)]
    pub fn iceberg_table(&self, name: &str, if_absent: IfAbsent) -> Result<Option<IcebergTable>> {
        let latest = Subject::new(self, name, None, None)?;
        let Some(mut table) = latest.load(if_absent)? else { return Ok(None) };
        for tag in self.ops().list_tags()? {
            if tag.name == metadata::MAIN || tag.tables.is_some_and(|all| !all.contains(&latest.listing.table.name)) {
                continue;
            }
            let load = || match Subject::new(self, name, None, Some(tag.commit_number))? {
                tagged if tagged.leads_to(&latest) => tagged.load(if_absent),
                _ => Err(Error::invalid("its columns have changed in a way that Iceberg does not allow")),
            };
            match load() {
                Ok(Some(tagged)) => metadata::add_tag(&mut table.metadata, &tag.name, &tagged.metadata),
                Ok(None) => return Ok(None),
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidArgument) => {
                    tracing::debug!(target: "txnstore", "the tag {} is no ref of {name}: {error}", tag.name);
                }
                Err(error) if error.kind() == ErrorKind::Corrupted => {
                    tracing::warn!(target: "txnstore", "the tag {} is no ref of {name}: {error}", tag.name);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(Some(table))
    }
}

impl<'a> Subject<'a> {
    fn new(store: &'a Store, name: &'a str, txn_id: Option<TxnId>, at: Option<CommitNumber>) -> Result<Self> {
        let wanted = FindExports { table: name.to_owned(), txn_id, at, ..Default::default() };
        let listing = store.ops().find_exports(wanted)?;
        let (definition, home) = (Definition::of(&listing.table)?, store.home(&listing.table.location)?);
        Ok(Self { store, name, txn_id, at, listing, definition, home })
    }

    /// Whether one file of metadata can hold both. A name may have come to mean another table between the two looks.
    fn leads_to(&self, later: &Self) -> bool {
        let key_ids = |subject: &Self| Vec::from_iter(subject.definition.partition_fields().map(|(_, key)| key.id));
        self.listing.table.id == later.listing.table.id
            && self.listing.table.lineage.version <= later.listing.table.lineage.version
            && key_ids(self) == key_ids(later)
            && schema::evolves(&self.listing.table, &later.listing.table)
    }

    fn load(&self, if_absent: IfAbsent) -> Result<Option<IcebergTable>> {
        match self.find()? {
            None if if_absent == IfAbsent::Export => self.export().map(Some),
            found => Ok(found),
        }
    }

    /// Metadata has full paths, so that of a store which has been moved or copied is of no use.
    fn find(&self) -> Result<Option<IcebergTable>> {
        let here = uri_of(&self.home.resolve(""));
        for path in self.listing.directories.iter().map(|directory| join(directory, METADATA_FILE)) {
            if let Some(metadata) = read_json::<Json>(&self.home, &path)?.filter(|found| found["location"] == *here) {
                return Ok(Some(IcebergTable { location: self.home.resolve(&path), metadata }));
            }
        }
        Ok(None)
    }

    fn export(&self) -> Result<IcebergTable> {
        let Some(txn_id) = self.txn_id else {
            let snapshot = self.store.read(Some(vec![self.name.to_owned()]))?;
            let pinned = Subject::new(self.store, self.name, Some(snapshot.txn_id()?), self.at)?;
            return pinned.export().map_err(|error| snapshot.explain(error));
        };
        let earlier = self.listing.earlier.as_deref();
        match self.attempt(txn_id, earlier) {
            // Nothing holds the earlier export, so the cleaner may have taken it meanwhile.
            Err(error) if earlier.is_some() && matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Io) => {
                self.attempt(txn_id, None)
            }
            outcome => outcome,
        }
    }

    fn attempt(&self, txn_id: TxnId, earlier: Option<&str>) -> Result<IcebergTable> {
        let record = |finished| {
            let (table, at) = (self.name.to_owned(), self.at);
            self.store.ops().record_export(RecordExport {
                table,
                txn_id,
                at,
                finished,
                is_own: true,
                ..Default::default()
            })
        };
        self.home.refuse_if_lost()?;
        let directory = record(None)?;
        let written = self.write(&directory, earlier);
        let metadata = written.inspect_err(|_| self.home.discard(std::iter::once(directory.clone())))?;
        match record(Some(directory.clone())) {
            Ok(_) => Ok(IcebergTable { location: self.home.resolve(&join(&directory, METADATA_FILE)), metadata }),
            Err(error) if error.kind() == ErrorKind::OutcomeUnknown => Err(error),
            Err(error) => {
                // If the transaction has timed out, the cleaner may have come before the files did.
                self.home.discard(std::iter::once(directory));
                Err(error)
            }
        }
    }

    fn write(&self, directory: &str, earlier: Option<&str>) -> Result<Json> {
        let Self { definition, home, .. } = self;
        // Iceberg's counts and bounds are of all the rows that a file holds.
        let reader = Some(Reader { is_for_restore: true, ..Default::default() });
        let (table, txn_id, at) = (self.name.to_owned(), self.txn_id, self.at);
        let files = self.store.ops().list_files(ListFiles {
            table,
            txn_id,
            at,
            figures: true,
            reader,
            ..Default::default()
        })?;

        let mut drafts = Drafts::new(home)?;
        let mut draft = Draft::new(home, drafts.new_directory()?, directory, &definition.schema, earlier)?;
        let keys = held_keys(&files, definition)?;
        let entries = draft.entries(&files, &keys, definition)?;
        let (encoder, mut manifests) = (Manifests { definition, commit: self.listing.commit_number }, Vec::new());
        for (content, all) in [Content::Data, Content::Deletes].into_iter().zip(&entries) {
            for entries in all.chunks(ENTRIES_PER_MANIFEST) {
                let (name, bytes) = (format!("manifest-{}.avro", manifests.len()), encoder.manifest(content, entries));
                draft.add(&name, &bytes)?;
                manifests.push(Manifest { uri: draft.uri(&name), size: bytes.len() as u64, content, entries });
            }
        }
        draft.add(MANIFEST_LIST, &encoder.list(&manifests))?;
        let snapshot = metadata::snapshot(&self.listing, draft.uri(MANIFEST_LIST), &entries);
        let (location, a_file) = (uri_of(&home.resolve("")), draft.uri(NOTES_FILE));
        let metadata = metadata::table(&self.listing, definition, &location, &a_file, snapshot);
        draft.add(METADATA_FILE, metadata.to_string().as_bytes())?;
        draft.place().map(|()| metadata)
    }
}

/// As Iceberg's readers take a full path or URL. None of them decodes escapes, so a path that a URI cannot hold stays bare.
#[doc(hidden)]
pub fn uri_of(path: &str) -> String {
    let needs_scheme = Location::of(path) == Location::Absolute && !path.contains(ENDS_URI_PATH);
    if needs_scheme { format!("file://{path}") } else { path.to_owned() }
}

/// None if it is missing or damaged, since it can be written again.
fn read_json<T: DeserializeOwned>(home: &Home, path: &str) -> Result<Option<T>> {
    match home.files.open(&home.resolve(path)).and_then(|file| file.read(Part::Range(0..u64::MAX))) {
        Ok((_, bytes)) => Ok(serde_json::from_slice(&bytes).ok()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}
