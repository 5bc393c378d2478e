//! The little of Thrift's compact form that the `parquet` crate does not show.

const LIST: u8 = 9;
const STRUCT: u8 = 12;

/// Parquet's own structs are far less deep.
const MOST_DEPTH: usize = 32;

/// A page header begins with three integers. Then comes its checksum, or else a struct.
pub(super) fn lacks_checksum(page_header: &[u8]) -> bool {
    const NEXT_INTEGER: u8 = 0x15;
    let mut walk = Walk::new(page_header);
    (0..3).all(|_| walk.byte() == Some(NEXT_INTEGER) && walk.varint().is_some())
        && walk.byte().is_some_and(|field| field & 0x0f == STRUCT)
}

/// The most bytes that a page of this column chunk claims to hold, as far as its headers can be followed.
pub(super) fn largest_page(chunk: &[u8]) -> u64 {
    let (mut walk, mut path, mut largest) = (Walk::new(chunk), Vec::new(), 0);
    let mut next_page = || {
        let mut integer = || walk.byte().and_then(|_| walk.varint()).map(|zigzag| zigzag / 2);
        let (_kind, uncompressed, compressed) = (integer()?, integer()?, integer()?);
        largest = largest.max(uncompressed);
        walk.fields(&mut path)?;
        walk.take(compressed)
    };
    while next_page().is_some() {}
    largest
}

/// Dremio keeps a list in a field of a column chunk that Parquet has since given to an integer.
/// Gives the footer with that field under a number that readers pass over, if it has one.
pub(super) fn without_dremios_field(footer: &[u8]) -> Option<Vec<u8>> {
    let mut walk = Walk::new(footer);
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

/// A place in some bytes. Parquet's encodings write numbers as Thrift does, so they are walked with it too.
pub(super) struct Walk<'a> {
    bytes: &'a [u8],
    at: usize,
    /// Where the headers of Dremio's fields are.
    clashes: Vec<usize>,
}

impl<'a> Walk<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0, clashes: Vec::new() }
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    pub fn take_up_to(&mut self, length: u64) -> &'a [u8] {
        let rest = self.rest();
        let taken = &rest[..length.min(rest.len() as u64) as usize];
        self.at += taken.len();
        taken
    }

    pub fn take(&mut self, length: u64) -> Option<&'a [u8]> {
        Some(self.take_up_to(length)).filter(|taken| taken.len() as u64 == length)
    }

    /// The bytes that follow their length, which takes four.
    pub fn prefixed(&mut self) -> Option<&'a [u8]> {
        let length = u32::from_le_bytes(*self.take(4)?.first_chunk()?);
        self.take(length.into())
    }

    pub fn byte(&mut self) -> Option<u8> {
        let byte = *self.bytes.get(self.at)?;
        self.at += 1;
        Some(byte)
    }

    pub fn varint(&mut self) -> Option<u64> {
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
            8 => self.varint()?,
            STRUCT => return self.fields(path),
            _ => return None,
        };
        self.take(length).map(drop)
    }
}
