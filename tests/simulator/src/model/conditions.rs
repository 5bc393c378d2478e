//! The conditions that filters are made of, and which rows meet them.

use std::collections::BTreeSet;

use super::Row;

#[derive(Clone, Debug)]
pub(crate) enum Condition {
    /// Of the value in a column.
    Test(String, Test),
    Not(Box<Condition>),
    And(Box<Condition>, Box<Condition>),
    Or(Box<Condition>, Box<Condition>),
}

#[derive(Clone, Debug)]
pub(crate) enum Test {
    Below(i64),
    Between(i64, i64),
    Among(BTreeSet<i64>),
    /// Bounds seldom settle this, so the rows must be read.
    IsEven,
    IsNull,
}

impl Test {
    fn truth(&self, value: Option<i64>) -> Option<bool> {
        Some(match self {
            Self::Below(end) => value? < *end,
            Self::Between(low, high) => (*low..=*high).contains(&value?),
            Self::Among(values) => values.contains(&value?),
            Self::IsEven => value? % 2 == 0,
            Self::IsNull => value.is_none(),
        })
    }
}

impl Condition {
    pub fn matches(&self, row: &Row) -> bool {
        self.may_be(true, &|column, test, wanted| test.truth(row.value(column)) == Some(wanted))
    }

    /// Whether a row of this partition could match, whatever its other values.
    pub fn may_match_in(&self, p: i64) -> bool {
        self.may_be(true, &|column, test, wanted| column != "p" || test.truth(Some(p)) == Some(wanted))
    }

    /// `test_may_be` tells the same of each test. As in SQL, one that meets NULL may be neither true nor false.
    fn may_be(&self, wanted: bool, test_may_be: &dyn Fn(&str, &Test, bool) -> bool) -> bool {
        let may_be = |part: &Self| part.may_be(wanted, test_may_be);
        match (self, wanted) {
            (Self::Test(column, test), _) => test_may_be(column, test, wanted),
            (Self::Not(inner), _) => inner.may_be(!wanted, test_may_be),
            (Self::And(left, right), true) | (Self::Or(left, right), false) => may_be(left) && may_be(right),
            (Self::And(left, right), false) | (Self::Or(left, right), true) => may_be(left) || may_be(right),
        }
    }

    pub fn names(&self, column: &str) -> bool {
        match self {
            Self::Test(own, _) => own == column,
            Self::Not(inner) => inner.names(column),
            Self::And(left, right) | Self::Or(left, right) => left.names(column) || right.names(column),
        }
    }
}
