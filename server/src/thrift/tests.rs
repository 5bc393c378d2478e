//! Seeded properties of the decoder.

use std::collections::BTreeSet;

use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::definitions::Table;
use super::wire::{Reader, Wire, tag};
use super::{calls, decode};

const PLAIN: [(u8, usize); 7] =
    [(tag::BOOL, 1), (tag::BYTE, 1), (tag::I16, 2), (tag::I32, 4), (tag::I64, 8), (tag::DOUBLE, 8), (tag::UUID, 16)];
const NESTED: [u8; 5] = [tag::STRUCT, tag::STRUCT, tag::LIST, tag::SET, tag::MAP];

fn any_tag(random: &mut Random, depth: usize) -> u8 {
    match random.random_range(0..4) {
        0 => PLAIN.choose(random).unwrap().0,
        1 | 2 if depth > 0 => *NESTED.choose(random).unwrap(),
        _ => tag::STRING,
    }
}

fn any_value(random: &mut Random, kind: u8, depth: usize, out: &mut Vec<u8>) {
    let (count, depth) = (random.random_range(0..5_i32), depth.saturating_sub(1));
    match kind {
        tag::STRING => "é".repeat(count as usize).write(out),
        tag::STRUCT => {
            for _ in 0..count {
                let kind = any_tag(random, depth);
                out.extend([kind, 0, random.random_range(1..14)]);
                any_value(random, kind, depth, out);
            }
            out.push(tag::STOP);
        }
        tag::LIST | tag::SET | tag::MAP => {
            let kinds: Vec<_> = (0..1 + u8::from(kind == tag::MAP)).map(|_| any_tag(random, depth)).collect();
            out.extend(&kinds);
            count.write(out);
            (0..count).flat_map(|_| &kinds).for_each(|kind| any_value(random, *kind, depth, out));
        }
        _ => {
            let (_, width) = PLAIN.into_iter().find(|(plain, _)| *plain == kind).unwrap();
            out.extend((0..width).map(|_| random.random::<u8>()));
        }
    }
}

fn message(name: &str, arguments: &[u8], is_framed: bool) -> Vec<u8> {
    let mut bytes = vec![0x80, 1, 0, 1];
    name.to_owned().write(&mut bytes);
    7_i32.write(&mut bytes);
    bytes.extend(arguments);
    let frame = (bytes.len() as u32).to_be_bytes();
    [if is_framed { &frame[..] } else { &[] }, &bytes].concat()
}

fn any_call(random: &mut Random, names: &[&str]) -> Vec<u8> {
    let mut arguments = vec![tag::STRUCT, 0, 1];
    any_value(random, tag::STRUCT, 5, &mut arguments);
    any_value(random, tag::STRUCT, 3, &mut arguments);
    message(names.choose(random).unwrap(), &arguments, random.random())
}

#[test]
fn any_well_formed_call_ends_where_the_next_begins_however_the_bytes_arrive() {
    let (names, mut decoded) = (calls::names(), BTreeSet::new());
    for seed in 0..3000 {
        let random = &mut Random::seed_from_u64(seed);
        let bytes = [any_call(random, &names), any_call(random, &names), message("flushCache", &[0], false)].concat();
        let whole = decode(&bytes, usize::MAX);
        assert_eq!((whole.0.last(), whole.1), (Some(&"flushCache"), None), "seed {seed}");
        assert_eq!(decode(&bytes, random.random_range(1..9)), whole, "seed {seed}");
        decoded.extend(whole.0);
    }
    assert_eq!(decoded.len(), names.len(), "a call is named twice, or can never be decoded");
}

#[test]
fn a_cut_call_is_waited_for_and_never_run() {
    let names = calls::names();
    for seed in 0..100 {
        let bytes = any_call(&mut Random::seed_from_u64(seed), &names);
        for cut in 0..bytes.len() {
            assert_eq!(decode(&bytes[..cut], usize::MAX), (Vec::new(), None), "seed {seed}, cut {cut}");
        }
    }
}

#[test]
fn damaged_bytes_give_the_same_calls_however_they_arrive() {
    let (names, mut reasons) = (calls::names(), BTreeSet::new());
    for seed in 0..20_000 {
        let random = &mut Random::seed_from_u64(seed);
        let mut bytes = [any_call(random, &names), any_call(random, &names)].concat();
        for _ in 0..random.random_range(1..4) {
            let at = random.random_range(0..bytes.len());
            bytes[at] = *[0, 0x7f, 0xff, tag::STRUCT, tag::LIST, random.random()].choose(random).unwrap();
        }
        let (whole, in_pieces) = (decode(&bytes, usize::MAX), decode(&bytes, 3));
        assert_eq!((&in_pieces.0, in_pieces.1.is_some()), (&whole.0, whole.1.is_some()), "seed {seed}");
        reasons.extend(whole.1);
    }
    assert!(reasons.len() >= 7, "{reasons:?}");
}

#[test]
fn what_promises_too_much_is_refused_before_it_comes() {
    let most = i32::MAX.to_be_bytes();
    for head in [&[tag::STRING, 0, 1][..], &[tag::LIST, 0, 1, tag::BOOL], &[tag::MAP, 0, 1, tag::STRUCT, tag::I64]] {
        assert_eq!(decode(&message("lock", &[head, &most].concat(), false), 1).1, Some("it is too long"));
    }
    assert_eq!(decode(&most, 1).1, Some("it is too long"));
    let nested =
        |depth| message("flushCache", &[[tag::STRUCT, 0, 1].repeat(depth), vec![0; depth + 1]].concat(), false);
    assert_eq!(decode(&nested(63), 1), (vec!["flushCache"], None));
    assert_eq!(decode(&nested(64), 1).1, Some("it is nested too deeply"));
}

#[test]
fn a_list_of_empty_structs_cannot_take_memory_out_of_proportion() {
    let tables = |count: i32| [&[tag::STRUCT][..], &count.to_be_bytes(), &vec![tag::STOP; count as usize]].concat();
    assert_eq!(Vec::<Table>::read(&mut Reader::new(&tables(1000))).unwrap().len(), 1000);
    let refusal = Vec::<Table>::read(&mut Reader::new(&tables(1_000_000))).unwrap_err();
    assert_eq!(refusal.0, "it holds too many items for its size");
}
