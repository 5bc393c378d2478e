//! Puts a module's functions in the order of their names. The copies of a generic function then lie side by side,
//! where gzip finds them, which saves a tenth of the download.

use std::collections::BTreeMap;
use std::convert::Infallible;

use wasm_encoder::reencode::{Error, Reencode};
use wasm_encoder::{CodeSection, FunctionSection, Module};
use wasmparser::{CodeSectionReader, CustomSectionReader, FunctionSectionReader, KnownCustom, Name, Parser, Payload};

/// What follows the path in a mangled name: `17h`, sixteen digits and `E`.
const HASH_LENGTH: usize = 20;

/// The same module, without its custom sections. It needs its mangled names.
pub fn by_name(module: &[u8]) -> crate::Outcome<Vec<u8>> {
    let (mut imported, mut sizes, mut names) = (0, Vec::new(), BTreeMap::new());
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            // The modules import nothing but functions.
            Payload::ImportSection(imports) => imported = imports.into_imports().count(),
            Payload::CodeSectionEntry(body) => sizes.push(body.as_bytes().len()),
            Payload::CustomSection(section) => names.extend(function_names(&section)?),
            _ => {}
        }
    }
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    order.sort_by_key(|place| {
        let name = names.get(&(imported + place)).copied().unwrap_or_default();
        (name.get(..name.len().saturating_sub(HASH_LENGTH)), sizes[*place])
    });
    let mut indexes: Vec<u32> = (0..(imported + order.len()) as u32).collect();
    for (new, old) in order.iter().enumerate() {
        indexes[imported + old] = (imported + new) as u32;
    }
    let mut ordered = Module::new();
    Reordering { order, indexes }.parse_core_module(&mut ordered, Parser::new(0), module)?;
    let ordered = ordered.finish();
    wasmparser::validate(&ordered)?;
    Ok(ordered)
}

fn function_names<'a>(section: &CustomSectionReader<'a>) -> crate::Outcome<Vec<(usize, &'a str)>> {
    let mut names = Vec::new();
    let KnownCustom::Name(subsections) = section.as_known() else { return Ok(names) };
    for subsection in subsections {
        let Name::Function(functions) = subsection? else { continue };
        for naming in functions {
            names.push(naming.map(|naming| (naming.index as usize, naming.name))?);
        }
    }
    Ok(names)
}

struct Reordering {
    /// The old places of the functions that the module defines, in their new order.
    order: Vec<usize>,
    /// The new index of each function, the imported ones included.
    indexes: Vec<u32>,
}

type Reencoded<T = ()> = Result<T, Error<Infallible>>;

impl Reencode for Reordering {
    type Error = Infallible;

    fn function_index(&mut self, old: u32) -> Reencoded<u32> {
        Ok(self.indexes[old as usize])
    }

    fn parse_function_section(&mut self, functions: &mut FunctionSection, old: FunctionSectionReader<'_>) -> Reencoded {
        let types = old.into_iter().collect::<Result<Vec<_>, _>>()?;
        for place in &self.order {
            functions.function(types[*place]);
        }
        Ok(())
    }

    fn parse_code_section(&mut self, code: &mut CodeSection, old: CodeSectionReader<'_>) -> Reencoded {
        let bodies = old.into_iter().collect::<Result<Vec<_>, _>>()?;
        self.order.clone().into_iter().try_for_each(|place| self.parse_function_body(code, bodies[place].clone()))
    }

    fn parse_custom_section(&mut self, _: &mut Module, _: CustomSectionReader<'_>) -> Reencoded {
        Ok(())
    }
}
