//! Puts a module's functions that are alike side by side, where gzip finds what they share. That saves an eighth of the download.

use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;

use wasm_encoder::reencode::{Error, Reencode};
use wasm_encoder::{CodeSection, FunctionSection, Module};
use wasmparser::{CodeSectionReader, CustomSectionReader, FunctionSectionReader, Parser, Payload};

/// A run of bytes that more functions have than this tells nothing of any.
const MOST_SHARERS: usize = 200;
const RUN_BYTES: u32 = 6;
/// Half of gzip's, so that the end of the next function can reach it too.
const WINDOW_BYTES: usize = 16 << 10;

/// The same module, without its custom sections.
pub fn by_likeness(module: &[u8]) -> crate::Outcome<Vec<u8>> {
    let (mut imported, mut functions) = (0, Vec::new());
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            // The modules import nothing but functions.
            Payload::ImportSection(imports) => imported = imports.into_imports().count(),
            Payload::CodeSectionEntry(body) => functions.push(Function::sample(body.as_bytes())),
            _ => {}
        }
    }
    let order = chain(&functions);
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

struct Function {
    size: usize,
    /// Half of its runs of bytes. They are chosen by their content, so every function that has one agrees.
    runs: Vec<u64>,
}

impl Function {
    fn sample(code: &[u8]) -> Self {
        let (mut run, mut runs) = (0, Vec::new());
        for byte in code {
            run = (run << 8 | u64::from(*byte)) & ((1 << (8 * RUN_BYTES)) - 1);
            if run.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 63 == 0 {
                runs.push(run);
            }
        }
        runs.sort_unstable();
        runs.dedup();
        Self { size: code.len(), runs }
    }
}

/// The functions that were placed last, which gzip can still refer to.
#[derive(Default)]
struct Window<'a> {
    functions: VecDeque<&'a Function>,
    bytes: usize,
    runs: HashMap<u64, Run>,
    /// For each function of the module, how many of its runs are in here.
    shared: Vec<i32>,
}

#[derive(Default)]
struct Run {
    sharers: Vec<usize>,
    times_in_window: i32,
}

impl<'a> Window<'a> {
    fn over(functions: &[Function]) -> Self {
        let mut window = Self { shared: vec![0; functions.len()], ..Self::default() };
        for (place, function) in functions.iter().enumerate() {
            function.runs.iter().for_each(|run| window.runs.entry(*run).or_default().sharers.push(place));
        }
        window.runs.retain(|_, run| (2..=MOST_SHARERS).contains(&run.sharers.len()));
        window
    }

    fn push(&mut self, function: &'a Function) {
        self.functions.push_back(function);
        self.bytes += function.size;
        self.count(function, 1);
        while let Some(oldest) = self.functions.front().copied().filter(|it| self.bytes - it.size > WINDOW_BYTES) {
            self.functions.pop_front();
            self.bytes -= oldest.size;
            self.count(oldest, -1);
        }
    }

    fn count(&mut self, function: &Function, change: i32) {
        for run in &function.runs {
            let Some(run) = self.runs.get_mut(run) else { continue };
            let was_absent = run.times_in_window == 0;
            run.times_in_window += change;
            if was_absent || run.times_in_window == 0 {
                run.sharers.iter().for_each(|sharer| self.shared[*sharer] += change);
            }
        }
    }
}

/// Next comes the function that has the most in common with the window, for its size.
fn chain(functions: &[Function]) -> Vec<usize> {
    let weights = Vec::from_iter(functions.iter().map(|function| (function.runs.len() as f64 + 1.0).powf(-0.75)));
    let (mut window, mut left, mut order) = (Window::over(functions), Vec::from_iter(0..functions.len()), Vec::new());
    while !left.is_empty() {
        let (mut best, mut best_likeness) = (0, 0.0);
        for (place, function) in left.iter().enumerate() {
            let likeness = f64::from(window.shared[*function]) * weights[*function];
            if likeness > best_likeness {
                (best, best_likeness) = (place, likeness);
            }
        }
        let next = left.remove(best);
        window.push(&functions[next]);
        order.push(next);
    }
    order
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
