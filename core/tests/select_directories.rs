//! Which of Hive's insert-only directories a reader reads.

use txnstore_core::{ErrorKind, Result, select_directories};

/// What is read, what is obsolete and what is aborted, each as names with spaces between.
fn select(listing: &str, write_ids: &str, txns: Option<&str>) -> Result<[String; 3]> {
    let mut listing: Vec<_> = listing.split_whitespace().collect();
    let (write_ids, txns) = (write_ids.parse()?, txns.map(str::parse).transpose()?);
    let selected = select_directories(&listing, &write_ids, txns.as_ref())?;
    listing.reverse();
    assert_eq!(select_directories(&listing, &write_ids, txns.as_ref())?, selected, "the listing's order mattered");
    Ok([selected.read, selected.obsolete, selected.aborted].map(|names| names.join(" ")))
}

#[test]
fn a_reader_takes_the_base_and_the_valid_deltas_above_it() -> Result<()> {
    let deltas = [4, 6, 7, 8, 9, 10].map(|id| format!("delta_{id:07}_{id:07}_0000")).join(" ");
    assert_eq!(
        select(&format!("base_0000005_v0000042 {deltas}"), "db.t:9:8:8:7", Some("50"))?,
        [
            "base_0000005_v0000042 delta_0000006_0000006_0000 delta_0000009_0000009_0000",
            "delta_0000004_0000004_0000",
            "delta_0000007_0000007_0000"
        ]
    );
    Ok(())
}

#[test]
fn original_files_are_read_until_a_base_replaces_them() -> Result<()> {
    let listing = "b.orc a.orc _SUCCESS .staging delta_1_1 base_2";
    assert_eq!(select(listing, "db.t:1", None)?, ["a.orc b.orc delta_1_1", "", ""]);
    assert_eq!(select(listing, "db.t:2", None)?, ["base_2", "a.orc b.orc delta_1_1", ""]);
    Ok(())
}

#[test]
fn an_overwrite_counts_only_once_it_has_committed() -> Result<()> {
    let listing = "base_1 delta_2_2 base_3";
    assert_eq!(select(listing, "db.t:3:3:3:", None)?, ["base_1 delta_2_2", "", ""]);
    assert_eq!(select(listing, "db.t:3:::3", None)?, ["base_1 delta_2_2", "", "base_3"]);
    assert_eq!(select(listing, "db.t:3:2:2:", None)?, ["base_3", "base_1", ""]);
    Ok(())
}

#[test]
fn a_compaction_counts_only_once_its_transaction_has_committed() -> Result<()> {
    for output in ["base_2_v7", "delta_1_2_v7"] {
        let (listing, inputs) = (format!("delta_1_1 delta_2_2 {output}"), "delta_1_1 delta_2_2");
        assert_eq!(select(&listing, "db.t:2", Some("6"))?, [inputs, "", ""]);
        assert_eq!(select(&listing, "db.t:2", Some("8:7:7:"))?, [inputs, "", ""]);
        assert_eq!(select(&listing, "db.t:2", Some("8:::7"))?, [inputs, "", output]);
        assert_eq!(select(&listing, "db.t:2", Some("8"))?, [output, inputs, ""]);
        assert_eq!(select(&listing, "db.t:2", None)?, [output, inputs, ""]);
    }
    Ok(())
}

#[test]
fn a_compacted_base_wins_a_tie_and_may_end_at_an_aborted_id() -> Result<()> {
    assert_eq!(select("base_5 base_5_v9", "db.t:5", None)?, ["base_5_v9", "base_5", ""]);
    assert_eq!(select("delta_4_4 base_5_v9", "db.t:5:::5", None)?, ["base_5_v9", "delta_4_4", ""]);
    Ok(())
}

/// Hive 4 takes it, and shows the rows of a write that the reader must not see.
#[test]
fn a_compacted_base_that_ends_at_an_open_id_is_not_read() -> Result<()> {
    assert_eq!(select("base_1 delta_2_2 delta_3_3 base_3_v9", "db.t:3:3:3:", None)?, ["base_1 delta_2_2", "", ""]);
    Ok(())
}

#[test]
fn a_snapshot_older_than_every_base_is_refused() {
    for write_ids in ["db.t:4", "db.t:9:3:3:"] {
        let error = select("base_5_v9 delta_6_6", write_ids, None).unwrap_err();
        assert_eq!((error.kind(), error.message().contains("older than base_5_v9")), (ErrorKind::NotFound, true));
    }
}

#[test]
fn a_wider_delta_replaces_those_inside_it() -> Result<()> {
    assert_eq!(
        select("delta_1_1_0 delta_1_2_v5 delta_1_3_v6 delta_3_3_0 delta_4_4_0", "db.t:4", None)?,
        ["delta_1_3_v6 delta_4_4_0", "delta_1_1_0 delta_1_2_v5 delta_3_3_0", ""]
    );
    Ok(())
}

#[test]
fn every_statement_of_a_write_is_read_unless_they_were_merged() -> Result<()> {
    let statements = "delta_1_1_0 delta_1_1_1 delta_1_1_2";
    assert_eq!(select(statements, "db.t:1", None)?, [statements, "", ""]);
    assert_eq!(select(&format!("{statements} delta_1_1_v4"), "db.t:1", None)?, ["delta_1_1_v4", statements, ""]);
    Ok(())
}

/// Hive before HIVE-29210 reads both, and so every row twice.
#[test]
fn of_two_compactions_of_one_range_only_the_later_is_read() -> Result<()> {
    assert_eq!(select("delta_1_3_v7 delta_1_3_v8", "db.t:3", None)?, ["delta_1_3_v8", "delta_1_3_v7", ""]);
    Ok(())
}

#[test]
fn a_delta_is_aborted_only_if_all_its_ids_are() -> Result<()> {
    assert_eq!(select("delta_1_2 delta_3_4 delta_5_6", "db.t:6:6:6:1,2,3,5", None)?, ["delta_3_4", "", "delta_1_2"]);
    Ok(())
}

#[test]
fn huge_ids_neither_overflow_nor_take_long() -> Result<()> {
    let widest = format!("delta_0_{}", u64::MAX);
    assert_eq!(select(&format!("{widest} delta_7_7 base_{}", u64::MAX), "", None)?, [&widest, "delta_7_7", ""]);
    Ok(())
}

#[test]
fn a_name_that_only_looks_like_a_base_or_a_delta_is_refused() {
    let names = "base_ base_x base_1_2 base_+1 base_1_v delta_1 delta_2_1 delta_1_1_0_0 base_99999999999999999999";
    for name in names.split(' ') {
        assert_eq!(
            select(name, "db.t:9", None).map_err(|error| error.kind()),
            Err(ErrorKind::InvalidArgument),
            "{name}"
        );
    }
}
