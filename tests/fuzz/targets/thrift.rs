#![no_main]

use txnstore_server::decode_thrift;

// The input is tried as it is, and as a call's name, a space and its arguments.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (name, rest) = input.split_at(input.iter().position(|byte| *byte == b' ').unwrap_or(0));
    let length = (name.len() as u32).to_be_bytes();
    let call = [&[0x80, 1, 0, 1], &length[..], name, &[0; 4], rest.get(1..).unwrap_or_default(), &[0; 8]].concat();
    for bytes in [input, &call] {
        let (whole, in_pieces) = (decode_thrift(bytes, usize::MAX), decode_thrift(bytes, 3));
        assert_eq!((whole.0, whole.1.is_some()), (in_pieces.0, in_pieces.1.is_some()));
    }
});
