//! Takes out of the rows' module the large parts of libraries that txnstore never runs, which the linker cannot tell.

use std::path::Path;

/// Pieces of their functions' mangled names. None may match a small function, which the compiler may have merged with another.
const NEVER_RUN: &[&[&str]] = &[
    // Our files are all written in Snappy.
    &["ZSTDCodec", "8compress"],
    &["GZipCodec", "8compress"],
    &["ZSTD_compressBlock_fast"],
    &["zlib_rs7deflate9algorithm"],
    // The decoder is always asked for a dictionary's values.
    &["33make_byte_array_dictionary_reader17h"],
    &["byte_array_dictionary..DictionaryDecoder", "8set_dict17h"],
    &["ByteArrayDictionaryReader", "12read_records"],
    &["ByteArrayDictionaryReader", "12skip_records"],
    &["ByteArrayDictionaryReader", "13consume_batch"],
    &["primitive_array15pack_dictionary"],
    // Dictionaries are decoded before any arrays are joined. The hash that follows the name leaves out its closures.
    &["arrow_select10dictionary23merge_dictionary_values17h"],
];

pub fn removed(path: &Path) -> crate::Outcome<Vec<u8>> {
    let mut module = walrus::Module::from_file(path)?;
    for pieces in NEVER_RUN {
        let is_named = |name: &String| pieces.iter().all(|piece| name.contains(piece));
        let found = module.funcs.iter_mut().filter(|function| function.name.as_ref().is_some_and(is_named));
        let found = Vec::from_iter(found);
        if found.is_empty() {
            return Err(format!("{} has no function with {pieces:?} in its name", path.display()).into());
        }
        for function in found {
            let mut body = function.kind.unwrap_local_mut().builder_mut().func_body();
            body.instrs_mut().clear();
            body.unreachable();
        }
    }
    walrus::passes::gc::run(&mut module);
    Ok(module.emit_wasm())
}
