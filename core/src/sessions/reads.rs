//! What a snapshot or a transaction reads, and how that is noted for its commit.

use indexmap::IndexMap;

use super::write_dirs::Intent;
use super::{Platform, Session, Turn};
use crate::error::Result;
use crate::ids::{CommitNumber, TableId, TxnId};
use crate::location::join;
use crate::operations::{
    Aggregate, AggregatePlan, Answer, FileListing, ListFiles, Reader, Statistics, TableInTxn, TableInfo,
};
use crate::partitions::Partitions;
use crate::records::TableName;

/// The values of some aggregates, by expression.
pub type Answers = IndexMap<String, Answer>;

pub(super) fn aggregate_args(
    table: &str,
    expressions: Vec<String>,
    partitions: Option<Partitions>,
    txn_id: Option<TxnId>,
) -> Aggregate {
    Aggregate {
        table: table.to_owned(),
        expressions,
        partitions,
        txn_id,
        reader: Some(Reader::default()),
        ..Default::default()
    }
}

impl<P: Platform> Session<P> {
    /// Whoever has it can read any table, so the transaction then counts as having read them all.
    pub async fn txn_id(&self) -> Result<TxnId> {
        let _turn = self.turn().await?;
        let (txn_id, _) = self.fix_snapshot().await?;
        self.state().map(|mut state| (state.id_is_known, state.read.all_tables) = (true, true))?;
        self.send_writes().await.map(|()| txn_id)
    }

    pub async fn commit_number(&self) -> Result<CommitNumber> {
        let _turn = self.turn().await?;
        Ok(self.fix_snapshot().await?.1)
    }

    pub async fn table_info(&self, table: &str) -> Result<TableInfo> {
        let _turn = self.turn().await?;
        self.opener.table(table, Some(self.ready().await?)).await
    }

    /// The table and the snapshot. Its changes tell its rows, so this counts as a read of it.
    pub async fn table_for_changes(&self, table: &str) -> Result<(TableId, CommitNumber)> {
        let (_turn, TableInTxn { txn_id, .. }) = self.reading(table, None).await?;
        Ok((self.opener.table(table, txn_id).await?.id, self.fix_snapshot().await?.1))
    }

    pub async fn list_files(&self, request: ListFiles) -> Result<FileListing> {
        let (_turn, TableInTxn { txn_id, .. }) = self.reading(&request.table, request.partitions.as_ref()).await?;
        self.ops().list_files(ListFiles { txn_id, ..request }).await
    }

    /// With their full paths or URLs.
    pub async fn files(&self, table: &str, partitions: Option<Partitions>) -> Result<Vec<String>> {
        let listing = self.list_files(ListFiles { table: table.to_owned(), partitions, ..Default::default() }).await?;
        let paths =
            listing.directories.iter().flat_map(|directory| directory.files.iter().map(|file| directory.path_of(file)));
        Ok(paths.map(|path| self.ops().resolve(&join(&listing.table.location, &path))).collect())
    }

    pub async fn partitions(&self, table: &str) -> Result<Vec<String>> {
        let (_turn, whole) = self.reading(table, None).await?;
        self.ops().partitions(whole).await
    }

    pub async fn valid_write_ids(&self, table: &str) -> Result<String> {
        let (_turn, whole) = self.reading(table, None).await?;
        Ok(self.ops().get_valid_write_ids(whole).await?.text)
    }

    pub async fn list_statistics(&self, table: &str) -> Result<Statistics> {
        let (_turn, whole) = self.reading(table, None).await?;
        self.ops().list_statistics(whole).await
    }

    pub async fn plan_aggregate(
        &self,
        table: &str,
        expressions: Vec<String>,
        partitions: Option<Partitions>,
    ) -> Result<AggregatePlan> {
        let (_turn, TableInTxn { txn_id, .. }) = self.reading(table, partitions.as_ref()).await?;
        self.ops().plan_aggregate(aggregate_args(table, expressions, partitions, txn_id)).await
    }

    /// Takes the turn for a read of a table's rows or statistics, which must be made before the turn ends.
    async fn reading(&self, table: &str, partitions: Option<&Partitions>) -> Result<(Turn<'_>, TableInTxn)> {
        let turn = self.turn().await?;
        let txn_id = Some(self.note_read(table, partitions, Intent::Read).await?);
        Ok((turn, TableInTxn { table: table.to_owned(), txn_id, ..Default::default() }))
    }

    pub(super) async fn note_read(
        &self,
        table: &str,
        partitions: Option<&Partitions>,
        intent: Intent,
    ) -> Result<TxnId> {
        let (name, txn_id) = (TableName::parse(table)?.to_string(), self.ready().await?);
        self.record_write_dirs(table, partitions, intent).await?;
        self.live()?.read.tables.insert(name);
        Ok(txn_id)
    }

    /// Fixes the snapshot, and tells the store of the transaction's own writes.
    async fn ready(&self) -> Result<TxnId> {
        let (txn_id, _) = self.fix_snapshot().await?;
        drop(self.live()?);
        self.send_writes().await.map(|()| txn_id)
    }
}
