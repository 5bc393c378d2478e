//! Hive's text forms of a snapshot.

use txnstore_core::operations::{TxnList, WriteIdList};
use txnstore_core::{ErrorKind, Result, TxnId};

fn valid_txns(text: &str) -> Result<Vec<u64>> {
    let list: TxnList = text.parse()?;
    Ok((1..=25).filter(|id| list.is_valid(TxnId(*id))).collect())
}

#[test]
fn hive_3_and_hive_4_spell_the_same_transactions() -> Result<()> {
    for text in ["20:7:7,10,11,12,13,14:3,4", "20:7:7,10-14:3,4"] {
        assert_eq!(valid_txns(text)?, [1, 2, 5, 6, 8, 9, 15, 16, 17, 18, 19, 20]);
        let list: TxnList = text.parse()?;
        assert_eq!((list.aborted, list.text.as_str()), (vec![TxnId(3), TxnId(4)], "20:7:7,10-14:3,4"));
    }
    Ok(())
}

#[test]
fn only_five_or_more_transactions_in_a_row_print_as_a_range() -> Result<()> {
    assert_eq!("20:1:1-4:6-10,12".parse::<TxnList>()?.text, "20:1:1,2,3,4:6-10,12");
    assert_eq!("db.t:20:1:1-6:".parse::<WriteIdList>()?.text, "db.t:20:1:1,2,3,4,5,6:");
    Ok(())
}

#[test]
fn trailing_fields_may_be_missing() -> Result<()> {
    for text in ["20", "20:9223372036854775807", "20:9223372036854775807:", "20:9223372036854775807::"] {
        assert_eq!(text.parse::<TxnList>()?.text, "20:9223372036854775807::");
    }
    assert_eq!("db.t:9:8:8".parse::<WriteIdList>()?.text, "db.t:9:8:8:");
    Ok(())
}

#[test]
fn an_empty_text_makes_everything_valid() -> Result<()> {
    assert!("".parse::<TxnList>()?.is_valid(TxnId(1 << 62)));
    let write_ids: WriteIdList = "".parse()?;
    assert!(write_ids.is_valid(1 << 62));
    assert_eq!(write_ids.table(), None);
    Ok(())
}

#[test]
fn lists_are_sets_and_aborted_outranks_open() -> Result<()> {
    assert_eq!("db.t:9:1:8,3,8,5:5,2,2".parse::<WriteIdList>()?.text, "db.t:9:3:3,8:2,5");
    Ok(())
}

#[test]
fn a_write_id_list_judges_ranges() -> Result<()> {
    let list: WriteIdList = "db.t:9:8:8:6,7".parse()?;
    assert_eq!(list.table(), Some("db.t"));
    assert_eq!((1..=11).filter(|id| list.is_valid(*id)).collect::<Vec<_>>(), [1, 2, 3, 4, 5, 9]);
    assert_eq!(
        [(5, 8), (6, 8), (6, u64::MAX), (10, u64::MAX)].map(|(a, b)| list.any_valid(a, b)),
        [true, false, true, false]
    );
    assert_eq!(
        [(6, 7), (6, 8), (0, u64::MAX), (7, 6)].map(|(a, b)| list.all_aborted(a, b)),
        [true, false, false, false]
    );
    Ok(())
}

#[test]
fn one_text_can_hold_several_tables() -> Result<()> {
    let texts = |text| Ok(WriteIdList::parse_all(text)?.into_iter().map(|list| list.text).collect::<Vec<_>>());
    let both: Result<_> = texts("21$db.t:9:8:8:7$db.u:2:9223372036854775807::");
    assert_eq!(both?, ["db.t:9:8:8:7", "db.u:2:9223372036854775807::"]);
    assert_eq!(texts("db.t:9:8:8:7")?, ["db.t:9:8:8:7"]);
    Ok(())
}

#[test]
fn a_missing_list_among_several_is_not_taken_for_one_that_sees_everything() {
    for text in ["21$", "21$db.t:9:8:8:7$", "21$$db.t:9:8:8:7"] {
        assert_eq!(
            WriteIdList::parse_all(text).map_err(|error| error.kind()),
            Err(ErrorKind::InvalidArgument),
            "{text}"
        );
    }
}

#[test]
fn malformed_texts_are_refused() {
    let malformed = [
        "x",
        ":",
        "-1:1::",
        "9:x::",
        "9:1:1,,2:",
        "9:1:5-3:",
        "9:1:1-:",
        "9:1:1-2-3:",
        "9:1: 1:",
        "9:1:1.5:",
        "9223372036854775808:1::",
        "99999999999999999999999:1::",
        // Hive 2's form, which does not tell open from aborted.
        "20:7:3:4:7",
    ];
    for text in malformed {
        assert_eq!(text.parse::<TxnList>().map_err(|error| error.kind()), Err(ErrorKind::InvalidArgument), "{text}");
        assert!(format!("db.t:{text}").parse::<WriteIdList>().is_err(), "{text}");
    }
    for text in ["db.t", "db.t:", "21$db.t:9:8:8:7"] {
        assert!(text.parse::<WriteIdList>().is_err(), "{text}");
    }
}

#[test]
fn a_short_text_cannot_stand_for_a_huge_list() -> Result<()> {
    assert_eq!("2000000:1:1-1000000:".parse::<TxnList>()?.open.len(), 1_000_000);
    for text in ["9:1:1-1000001:", "9:1::0-9223372036854775807", "9:1:1-600000,1-600000:"] {
        assert!(text.parse::<TxnList>().is_err(), "{text}");
    }
    Ok(())
}

#[test]
fn an_error_quotes_only_the_start_of_a_long_text() {
    let error = "é".repeat(1_000_000).parse::<TxnList>().unwrap_err();
    assert!(error.message().len() < 400, "{}", error.message().len());
}
