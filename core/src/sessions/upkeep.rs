//! The steps of maintenance and of the check that read no Parquet. The host deletes the files, or looks at them.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use super::{Maintenance, Meter, Opener, Platform, Reporter, Session, Stage};
use crate::error::{ErrorKind, Result};
use crate::interrupt;
use crate::operations::{
    DataFile, Directory, FindTablesToClean, ForgetGarbage, Garbage, ListGarbage, TableInfo, Tables,
};

const TABLES_PER_LISTING: usize = 64;

impl<P: Platform> Opener<P> {
    /// The first step of a round of maintenance.
    pub async fn housekeep(&self, report: &mut Maintenance) -> Result<()> {
        loop {
            let round = self.ops().housekeep().await?;
            report.timed_out += round.timed_out;
            if !round.more {
                return Ok(());
            }
        }
    }

    /// The cleaner. It deletes first and forgets after, so one that dies halfway loses track of nothing.
    /// `delete` counts what it deletes. Gives the locations that could not be cleaned.
    pub async fn clean(
        &self,
        wanted: FindTablesToClean,
        progress: &mut Option<Reporter<'_>>,
        report: &mut Maintenance,
        delete: impl AsyncFn(&Garbage, &mut Maintenance) -> Result<()>,
    ) -> Result<BTreeSet<String>> {
        let retention_ms = wanted.retention_ms;
        let mut tables = VecDeque::from(self.ops().find_tables_to_clean(wanted).await?);
        let (mut meter, mut unclean) = (Meter::new(progress, Stage::Clean, tables.len()), BTreeSet::new());
        // At least once, since a listing is what ends the past.
        loop {
            let table_ids = Some(tables.drain(..tables.len().min(TABLES_PER_LISTING)).collect());
            let mut deleted = Vec::new();
            for garbage in
                self.ops().list_garbage(ListGarbage { retention_ms, table_ids, ..Default::default() }).await?
            {
                if let Err(error) = delete(&garbage, report).await {
                    report.failures.push(format!("cannot clean {}: {error}", garbage.table));
                    meter.step_done(&garbage.table)?;
                    unclean.extend(garbage.location);
                    continue;
                }
                if garbage.more {
                    tables.push_back(garbage.table_id);
                    meter.within_step(&garbage.table, 0.0)?;
                } else {
                    meter.step_done(&garbage.table)?;
                }
                deleted.push(garbage);
            }
            self.ops().forget_garbage(ForgetGarbage { garbage: deleted, ..Default::default() }).await?;
            if tables.is_empty() {
                return Ok(unclean);
            }
        }
    }

    /// The last step: forgets the aborts and jobs that the cleaner has just finished with.
    pub async fn finish_maintenance(&self, retention_ms: Option<u64>, report: &mut Maintenance) -> Result<()> {
        self.housekeep(report).await?;
        if retention_ms != Some(0) {
            return Ok(());
        }
        match self.ops().vacuum_records().await {
            // It needs room, which a full disk may still lack. The next such round tries again.
            Err(error) if error.kind() == ErrorKind::Io => {
                report.failures.push(format!("cannot vacuum the records: {error}"));
                Ok(())
            }
            outcome => outcome.map(drop),
        }
    }

    /// Checks the records against one another, and has `look` say what is wrong with each live data file, if anything.
    pub async fn check(
        self: &Arc<Self>,
        look: impl AsyncFn(&TableInfo, &Directory, &DataFile) -> Result<Option<String>>,
    ) -> Result<Vec<String>> {
        let mut problems = self.ops().check_records().await?;
        for name in self.ops().tables(Tables::default()).await? {
            let check = async {
                // A snapshot, so that no cleaner deletes a file that is being looked for.
                let snapshot = self.read(Some(vec![name.clone()]), None).await?;
                let found = snapshot.check_files(&name, &look).await;
                snapshot.let_go().await;
                found
            };
            match check.await {
                // It has been dropped meanwhile.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                found => problems.extend(found?),
            }
        }
        Ok(problems)
    }
}

impl<P: Platform> Session<P> {
    async fn check_files(
        &self,
        table: &str,
        look: &impl AsyncFn(&TableInfo, &Directory, &DataFile) -> Result<Option<String>>,
    ) -> Result<Vec<String>> {
        let mut problems = Vec::new();
        if !self.table_info(table).await?.managed {
            return Ok(problems);
        }
        let listing = self.list_files(table, None, false).await?;
        for directory in &listing.directories {
            for record in &directory.files {
                interrupt::check()?;
                if let Some(problem) = look(&listing.table, directory, record).await? {
                    self.require_open().await?;
                    problems.push(format!("{table}: {problem}"));
                }
            }
        }
        Ok(problems)
    }
}
