//! Keys as bytes that sort the way the keys do.

use crate::ids::{LockId, TableId, TxnId};

pub(crate) trait Encode {
    fn encode(&self, out: &mut Vec<u8>);
}

pub(crate) trait Decode: Sized {
    fn decode(input: &mut &[u8]) -> Option<Self>;
}

/// Encodes as `K` does, so that a look-up need not own its strings.
pub(crate) trait Like<K>: Encode {}

/// The leading parts of a `K`.
pub(crate) trait Prefix<K>: Encode {}

// A number is its length and then its significant bytes, which is short and keeps the order.
impl Encode for u64 {
    fn encode(&self, out: &mut Vec<u8>) {
        let skipped = self.leading_zeros() as usize / 8;
        out.push((8 - skipped) as u8);
        out.extend_from_slice(&self.to_be_bytes()[skipped..]);
    }
}

impl Decode for u64 {
    fn decode(input: &mut &[u8]) -> Option<Self> {
        let length = usize::from(*input.split_off_first()?);
        let bytes = input.split_off(..length).filter(|_| length <= 8)?;
        Some(bytes.iter().fold(0, |number, byte| number << 8 | u64::from(*byte)))
    }
}

impl Like<u64> for u64 {}

macro_rules! id_keys {
    ($($id:ident),*) => {$(
        impl Encode for $id {
            fn encode(&self, out: &mut Vec<u8>) {
                self.0.encode(out);
            }
        }

        impl Decode for $id {
            fn decode(input: &mut &[u8]) -> Option<Self> {
                u64::decode(input).map(Self)
            }
        }

        impl Like<$id> for $id {}
    )*};
}

id_keys!(TxnId, LockId, TableId);

// UTF-8 has no byte above 0xF4, so adding one to each frees 0 to end the text.
impl Encode for &str {
    fn encode(&self, out: &mut Vec<u8>) {
        out.extend(self.bytes().map(|byte| byte + 1));
        out.push(0);
    }
}

impl Encode for &String {
    fn encode(&self, out: &mut Vec<u8>) {
        self.as_str().encode(out);
    }
}

impl Decode for String {
    fn decode(input: &mut &[u8]) -> Option<Self> {
        let length = input.iter().position(|byte| *byte == 0)?;
        let bytes = input.split_off(..=length)?;
        String::from_utf8(bytes[..length].iter().map(|byte| byte - 1).collect()).ok()
    }
}

impl Like<String> for &str {}
impl Like<String> for &String {}

impl Encode for () {
    fn encode(&self, _: &mut Vec<u8>) {}
}

impl Decode for () {
    fn decode(_: &mut &[u8]) -> Option<Self> {
        Some(())
    }
}

impl Like<()> for () {}

macro_rules! tuple_keys {
    ($(($($part:ident $key:ident $index:tt),+))*) => {$(
        impl<$($part: Encode),+> Encode for ($($part,)+) {
            fn encode(&self, out: &mut Vec<u8>) {
                $(self.$index.encode(out);)+
            }
        }

        impl<$($part: Decode),+> Decode for ($($part,)+) {
            fn decode(input: &mut &[u8]) -> Option<Self> {
                Some(($($part::decode(input)?,)+))
            }
        }

        impl<$($key, $part: Like<$key>),+> Like<($($key,)+)> for ($($part,)+) {}
    )*};
}

tuple_keys! {
    (A K 0)
    (A K 0, B L 1)
    (A K 0, B L 1, C M 2)
    (A K 0, B L 1, C M 2, D N 3)
}

impl<K, L, A: Like<K>> Prefix<(K, L)> for (A,) {}
impl<K, L, A: Like<K>, B: Like<L>> Prefix<(K, L)> for (A, B) {}
impl<K, L, M, A: Like<K>> Prefix<(K, L, M)> for (A,) {}
impl<K, L, M, N, A: Like<K>> Prefix<(K, L, M, N)> for (A,) {}
impl<K, L, M, A: Like<K>, B: Like<L>> Prefix<(K, L, M)> for (A, B) {}
impl<K, L, M, N, A: Like<K>, B: Like<L>> Prefix<(K, L, M, N)> for (A, B) {}
impl<K, L, M, N, A: Like<K>, B: Like<L>, C: Like<M>> Prefix<(K, L, M, N)> for (A, B, C) {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_sort_as_their_parts_do_and_decode_again() {
        let texts = ["", "\0", "a", "a\0", "a\u{1}", "ab", "é", "\u{10ffff}"];
        let numbers = [0, 1, 255, 256, 1 << 32, u64::MAX];
        let mut previous = Vec::new();
        for (text, number) in texts.iter().flat_map(|text| numbers.map(|number| (*text, number))) {
            let mut bytes = Vec::new();
            (text, number).encode(&mut bytes);
            assert!(previous < bytes, "{text:?} {number}");
            assert_eq!(Decode::decode(&mut bytes.as_slice()), Some((text.to_owned(), number)));
            previous = bytes;
        }
    }
}
