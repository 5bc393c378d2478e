//! The fuzz targets' bodies, on seeded mutations of their seeds.

#[path = "../../fuzz/src/lib.rs"]
mod bodies;
#[expect(dead_code, reason = "this needs only some of its methods")]
#[path = "../src/dice.rs"]
mod dice;

use std::fs;
use std::path::{Path, PathBuf};

use dice::Dice;

const TOKENS: [&str; 16] = [
    "0",
    "-1",
    "18446744073709551615",
    "9223372036854775807",
    "1e999",
    "\"",
    "%",
    "/",
    ".",
    "..",
    "=",
    ":",
    ",",
    "<",
    "\0",
    "İ",
];

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn mutate(input: &mut Vec<u8>, other: &[u8], dice: &mut Dice) {
    let mut span = |length: usize| {
        let start = dice.below(length as u64 + 1) as usize;
        start..length.min(start + dice.pick(&[0, 1, 1, 8]))
    };
    let (replaced, borrowed) = (span(input.len()), span(other.len()));
    let (token, byte) = (dice.pick(&TOKENS), [dice.roll() as u8]);
    input.splice(replaced, dice.pick(&[token.as_bytes(), &other[borrowed], &byte]).iter().copied());
}

fn try_mutations(body: fn(&[u8]), seeds: Vec<Vec<u8>>, count: u64) {
    let mut dice = Dice::new(1);
    for round in 0..count {
        let mut input = dice.pick(&seeds);
        (0..round % 4).for_each(|_| mutate(&mut input, &dice.pick(&seeds), &mut dice));
        assert!(std::panic::catch_unwind(|| body(&input)).is_ok(), "on {}", input.escape_ascii());
    }
}

macro_rules! hold {
    ($($body:ident: $count:literal),+) => {$(
        #[test]
        fn $body() {
            let seeds = fs::read_to_string(in_repository(concat!("tests/fuzz/seeds/", stringify!($body), ".txt"))).unwrap();
            try_mutations(bodies::$body, seeds.lines().map(Vec::from).collect(), $count);
        }
    )+};
}

hold!(names: 100, partitions: 3000, types: 10_000, expressions: 2000, snapshot_texts: 3000, settings: 100, records: 100, sql: 100);

/// Few changes of bytes leave SQL that parses. A word for a word mostly does, and so tries the types.
#[test]
fn sql_with_other_words() {
    let seeds = fs::read_to_string(in_repository("tests/fuzz/seeds/sql.txt")).unwrap();
    let seeds = Vec::from_iter(seeds.lines());
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let words = Vec::from_iter(
        seeds.iter().flat_map(|seed| seed.split(|letter| !is_in_word(letter))).filter(|word| !word.is_empty()),
    );
    let mut dice = Dice::new(1);
    for seed in &seeds {
        bodies::try_sql(seed).unwrap_or_else(|refusal| panic!("the seed {seed} is refused: {refusal}"));
        for _ in 0..2 {
            let starts = seed
                .char_indices()
                .filter(|(place, letter)| is_in_word(*letter) && !seed[..*place].ends_with(is_in_word));
            let (before, rest) = seed.split_at(dice.pick(&Vec::from_iter(starts)).0);
            let input = [before, dice.pick(&words), rest.trim_start_matches(is_in_word)].concat();
            assert!(std::panic::catch_unwind(|| bodies::sql(input.as_bytes())).is_ok(), "on {input}");
        }
    }
}

#[test]
fn requests() {
    let entries = |directory| fs::read_dir(directory).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut scenarios: Vec<_> = entries(in_repository("tests/scenarios")).flat_map(entries).collect();
    scenarios.sort();
    try_mutations(bodies::requests, scenarios.iter().map(|path| fs::read(path).unwrap()).collect(), 60);
}
