//! Which of an edit's rows are updates, for the change feed. The others are inserted or deleted.

use arrow_buffer::BooleanBuffer;
use txnstore_core::SomeRows;

/// Of some rows, in their order.
#[derive(Clone, Default)]
pub(crate) enum Updated {
    #[default]
    None,
    All,
    Some(BooleanBuffer),
}

impl Updated {
    /// For the next `count` rows, which lie at these places of one file.
    pub fn take(&mut self, count: u64, places: impl Iterator<Item = u64>) -> SomeRows {
        let own = match self {
            Self::None => return SomeRows::default(),
            Self::All => return SomeRows::all(),
            Self::Some(rest) => {
                let (own, count) = (rest.slice(0, count as usize), count as usize);
                *rest = rest.slice(count, rest.len() - count);
                own
            }
        };
        if own.count_set_bits() == own.len() {
            return SomeRows::all();
        }
        SomeRows::Only(places.zip(&own).filter(|(_, is_updated)| *is_updated).map(|(place, _)| place).collect())
    }
}
