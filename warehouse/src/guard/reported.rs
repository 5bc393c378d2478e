//! A file that a caller reports must be there, with that size, before the records name it.

use txnstore_core::operations::Privilege::Admin;
use txnstore_core::operations::{
    AddFiles, Authorize, Call, CreateTable, DataFile, DescribeTable, LocateFiles, Request, Response,
};
use txnstore_core::{Reason, Result, TxnId};

use super::Guard;

/// Figures can be large, and have no bearing on where a file is.
fn bare(files: &[DataFile]) -> Vec<DataFile> {
    files.iter().map(DataFile::without_figures).collect()
}

fn of_writes(txn_id: TxnId, writes: &[AddFiles], added_before: bool) -> LocateFiles {
    let bare_write = |write: &AddFiles| AddFiles {
        files: write.files.iter().map(|(partition, files)| (partition.clone(), bare(files))).collect(),
        schema: write.schema.clone(),
        effects: None,
        ..*write
    };
    let writes = writes.iter().filter(|write| !write.is_placed).map(bare_write).collect();
    LocateFiles { txn_id, writes, added_before, ..Default::default() }
}

impl Guard {
    pub(super) fn check_reported_files(&self, call: &Call) -> Result<()> {
        if self.takes_owners_word && call.acting_as().is_none() {
            return Ok(());
        }
        // Through a server a user can replace or delete a file after adding it.
        let looks_again = call.is_for_client() && call.acting_as().is_some();
        let wanted = match &call.request {
            Request::add_files(write) => of_writes(write.txn_id, std::slice::from_ref(write), false),
            Request::commit(commit) => of_writes(commit.txn_id, &commit.writes, looks_again),
            Request::commit_txn(commit) => of_writes(commit.txn_id, &[], looks_again),
            Request::publish_compaction(job) => {
                let outputs = job.outputs.iter().map(|files| bare(files)).collect();
                LocateFiles { txn_id: job.txn_id, outputs, ..Default::default() }
            }
            Request::create_table(table) => return self.check_adopted(call, table),
            _ => return Ok(()),
        };
        if wanted.writes.is_empty() && wanted.outputs.is_empty() && !wanted.added_before {
            return Ok(());
        }
        let Response::locate_files(located) = self.next().call(call.beside(Request::locate_files(wanted)))? else {
            return Ok(());
        };
        for reported in located {
            if let Some(home) = self.in_sight(&reported.location, call.is_for_client())? {
                home.require_files(&reported.directory.path, &reported.directory.files)?;
            }
        }
        Ok(())
    }

    fn check_adopted(&self, call: &Call, table: &CreateTable) -> Result<()> {
        let (Some(adopted), Some(location)) = (&table.adopted, &table.location) else { return Ok(()) };
        // Before any look, which would tell a stranger what is there.
        self.next().call(call.beside(Request::authorize(Authorize { privilege: Admin, ..Default::default() })))?;
        let describe = DescribeTable { table: table.table.clone(), ..Default::default() };
        match self.next().call(call.beside(Request::table(describe))) {
            Err(error) if error.is(Reason::NoTable) => {}
            // It exists, so nothing will be adopted, and its first files may be long gone.
            found => return found.map(drop),
        }
        let home = self.in_sight(&txnstore_core::location::checked_url(location)?, call.is_for_client())?;
        home.map_or(Ok(()), |home| home.require_files("", adopted.values().flatten()))
    }
}
