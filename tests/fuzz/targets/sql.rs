#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| txnstore_fuzz::sql(input));
