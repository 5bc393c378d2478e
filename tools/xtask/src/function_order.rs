//! Puts a module's functions that are alike side by side, where gzip finds what they share. That saves an eighth of the download.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::convert::Infallible;

use wasm_encoder::reencode::{Error, Reencode};
use wasm_encoder::{CodeSection, FunctionSection, Module};
use wasmparser::{CodeSectionReader, CustomSectionReader, FunctionSectionReader, Parser, Payload};

/// A run of bytes that more functions have than this tells nothing of any.
const MOST_SHARERS: usize = 200;

/// The same module, without its custom sections.
pub fn by_likeness(module: &[u8]) -> crate::Outcome<Vec<u8>> {
    let (mut imported, mut samples) = (0, Vec::new());
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            // The modules import nothing but functions.
            Payload::ImportSection(imports) => imported = imports.into_imports().count(),
            Payload::CodeSectionEntry(body) => samples.push(sample(body.as_bytes())),
            _ => {}
        }
    }
    let order = chain(&samples);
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

/// A quarter of its runs of eight bytes. They are chosen by their content, so every function that has one agrees.
fn sample(code: &[u8]) -> BTreeSet<u64> {
    let runs = code.windows(8).filter_map(|run| run.try_into().ok()).map(u64::from_le_bytes);
    runs.filter(|run| run.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 62 == 0).collect()
}

/// After each function comes the one that has the greatest share in common with the last few.
fn chain(samples: &[BTreeSet<u64>]) -> Vec<usize> {
    let mut sharers = HashMap::<u64, Vec<usize>>::new();
    for (function, sample) in samples.iter().enumerate() {
        sample.iter().for_each(|run| sharers.entry(*run).or_default().push(function));
    }
    sharers.retain(|_, functions| functions.len() <= MOST_SHARERS);
    let (mut left, mut order) = (BTreeSet::from_iter(0..samples.len()), Vec::new());
    let mut shared = BTreeMap::<usize, f64>::new();
    loop {
        let likeness = |(function, runs): (&usize, &f64)| (*function, runs / (samples[*function].len() as f64).sqrt());
        let best = shared.iter().map(likeness).max_by(|a, b| a.1.total_cmp(&b.1));
        let Some(next) = best.map(|(function, _)| function).or(left.first().copied()) else { return order };
        left.remove(&next);
        order.push(next);
        shared.retain(|function, runs| {
            *runs /= 2.0;
            *function != next && *runs > 0.3
        });
        for run in &samples[next] {
            let Some(functions) = sharers.get_mut(run) else { continue };
            functions.retain(|function| *function != next);
            functions.iter().for_each(|function| *shared.entry(*function).or_default() += 1.0);
        }
    }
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
