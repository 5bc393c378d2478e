//! The little of Thrift's compact form that the `parquet` crate does not show.

const LIST: u8 = 9;
const STRUCT: u8 = 12;

/// Parquet's own structs are far less deep.
const MOST_DEPTH: usize = 32;

/// A page header begins with three integers. Then comes its checksum, or else a struct.
pub(super) fn lacks_checksum(page_header: &[u8]) -> bool {
    const NEXT_INTEGER: u8 = 0x15;
    let mut walk = Walk { bytes: page_header, at: 0, clashes: Vec::new() };
    (0..3).all(|_| walk.byte() == Some(NEXT_INTEGER) && walk.varint().is_some())
        && walk.byte().is_some_and(|field| field & 0x0f == STRUCT)
}

/// Dremio keeps a list in a field of a column chunk that Parquet has since given to an integer.
/// Gives the footer with that field under a number that readers pass over, if it has one.
pub(super) fn without_dremios_field(footer: &[u8]) -> Option<Vec<u8>> {
    let mut walk = Walk { bytes: footer, at: 0, clashes: Vec::new() };
    walk.fields(&mut Vec::new())?;
    let mut mended = footer.to_vec();
    for header in &walk.clashes {
        // The high four bits are the step from the previous field's number.
        mended[*header] |= 0xf0;
    }
    (!walk.clashes.is_empty()).then_some(mended)
}

/// By fields' numbers: `row_groups`, `columns`, `meta_data`, `bloom_filter_length`.
const CLASHING_FIELD: [u64; 4] = [4, 1, 3, 15];

struct Walk<'a> {
    bytes: &'a [u8],
    at: usize,
    /// Where the headers of Dremio's fields are.
    clashes: Vec<usize>,
}

impl Walk<'_> {
    fn byte(&mut self) -> Option<u8> {
        let byte = *self.bytes.get(self.at)?;
        self.at += 1;
        Some(byte)
    }

    fn varint(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    fn fields(&mut self, path: &mut Vec<u64>) -> Option<()> {
        let mut number = 0;
        while path.len() < MOST_DEPTH {
            let header = self.byte()?;
            if header == 0 {
                return Some(());
            }
            let (step, kind) = (u64::from(header >> 4), header & 0x0f);
            number = if step == 0 { u64::from(u16::try_from(self.varint()? / 2).ok()?) } else { number + step };
            path.push(number);
            if step > 0 && kind == LIST && *path == CLASHING_FIELD {
                self.clashes.push(self.at - 1);
            }
            match kind {
                // A boolean is held in its header.
                1 | 2 => {}
                LIST => self.list(path)?,
                _ => self.value(kind, path)?,
            }
            path.pop();
        }
        None
    }

    fn list(&mut self, path: &mut Vec<u64>) -> Option<()> {
        let header = self.byte()?;
        let count = if header >> 4 == 15 { self.varint()? } else { u64::from(header >> 4) };
        (0..count).try_for_each(|_| self.value(header & 0x0f, path))
    }

    /// A boolean or a byte, an integer, a double, some bytes, or a struct. Parquet has no other kind.
    fn value(&mut self, kind: u8, path: &mut Vec<u64>) -> Option<()> {
        let length = match kind {
            1..=3 => 1,
            4..=6 => return self.varint().map(drop),
            7 => 8,
            8 => usize::try_from(self.varint()?).ok()?,
            STRUCT => return self.fields(path),
            _ => return None,
        };
        self.at = self.at.checked_add(length).filter(|end| *end <= self.bytes.len())?;
        Some(())
    }
}
