//! The parts of structs, lists and maps.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StructArray, UInt64Array};
use arrow_select::take::take;
use txnstore_core::{Column, DataType, Error, Result, quoted, suggestion};

use super::casts::cast;
use super::family::{Family, common_type, is_integer, mismatch};
use crate::columns::nested::{Lists, field_of};
use crate::columns::unexpected;
use crate::expression::order::Orders;
use crate::expression::{Call, Expr, Function, Place};

/// By its own spelling, or else in any case.
pub(crate) fn field_place<'a>(whole: &'a DataType, name: &str) -> Result<(usize, &'a Column)> {
    let DataType::Struct(fields) = whole else {
        return Err(Error::invalid(format!("a value of type {whole} has no field {}", quoted(name))));
    };
    let named = |is_it: &dyn Fn(&str) -> bool| {
        Vec::from_iter(fields.iter().enumerate().filter(|(_, field)| is_it(&field.name)))
    };
    let (exactly, loosely) = (named(&|own| own == name), named(&|own| own.to_lowercase() == name.to_lowercase()));
    match (exactly.as_slice(), loosely.as_slice()) {
        ([found], _) | ([], [found]) => Ok(*found),
        (_, []) => {
            let nearest = suggestion(name, fields.iter().map(|field| field.name.as_str()));
            Err(Error::invalid(format!("there is no field {}{nearest}", quoted(name))).with("field", name))
        }
        _ => Err(Error::invalid(format!("several fields are called {}", quoted(name))).with("field", name)),
    }
}

pub(super) fn field(place: &Place, whole: Expr, name: &str) -> Result<Expr> {
    if whole.data_type == DataType::Null {
        return Ok(whole);
    }
    let (field, Column { data_type, .. }) = field_place(&whole.data_type, name)?;
    let to = data_type.clone();
    Expr::call(Function::new(place, move |call| field_of(call.arguments[0].as_struct(), field)), vec![whole], to)
}

/// The structs with a new value, of its own type, in the field that these places lead to. A NULL struct gains that one field.
pub(crate) fn with_field(whole: &ArrayRef, path: &[usize], values: ArrayRef) -> Result<ArrayRef> {
    let Some((place, rest)) = path.split_first() else { return Ok(values) };
    let whole = whole.as_struct();
    let mut fields = (0..whole.num_columns()).map(|field| field_of(whole, field)).collect::<Result<Vec<_>>>()?;
    fields[*place] = with_field(&fields[*place], rest, values)?;
    Ok(Arc::new(StructArray::try_new(whole.fields().clone(), fields, None).map_err(unexpected)?))
}

pub(super) fn item_type(list: &DataType) -> Option<&DataType> {
    if let DataType::List(item) | DataType::FixedSizeList(item, _) = list { Some(item) } else { None }
}

/// What a constant in brackets meets.
pub(super) fn index_type(whole: &DataType) -> &DataType {
    if let DataType::Map(key, _) = whole { key } else { &DataType::Null }
}

/// A list's items count from 1, or with a negative number from the end. What is not there is NULL.
pub(super) fn subscript(place: &Place, whole: Expr, index: Expr) -> Result<Expr> {
    match (whole.data_type.clone(), index.as_value()) {
        (DataType::Null, _) => Ok(whole),
        (DataType::Struct(_), Some(txnstore_core::Value::String(name))) => field(place, whole, &name),
        (DataType::Map(key, value), _) => {
            let kernel = |call: &Call<'_>| {
                let (maps, entries) = Lists::split(&call.arguments[0])?;
                let entries = entries.as_struct();
                let found = last_equal(call, &maps, entries.column(0))?;
                call.picks(entries.column(1), |row| found[row])
            };
            let index = comparable_with(place, &key, index)?;
            Expr::call(Function::new(place, kernel), vec![whole, index], *value)
        }
        (DataType::List(item) | DataType::FixedSizeList(item, _), _)
            if is_integer(&index.data_type) || index.is_always_null() =>
        {
            let kernel = |call: &Call<'_>| {
                let ((lists, items), list_at, index) =
                    (Lists::split(&call.arguments[0])?, call.place(0), call.count(1));
                call.picks(&items, |row| {
                    let (mut places, skipped) = (
                        lists.items_of(list_at(row)),
                        usize::try_from(index(row).unsigned_abs()).ok()?.checked_sub(1)?,
                    );
                    if index(row) > 0 { places.nth(skipped) } else { places.nth_back(skipped) }
                })
            };
            Expr::call(Function::new(place, kernel), vec![whole, cast(place, index, &DataType::Int64, false)?], *item)
        }
        (other, _) => {
            Err(Error::invalid(format!("a value of type {other} cannot be indexed by one of type {}", index.data_type)))
        }
    }
}

pub(super) fn contains(place: &Place, list: Expr, wanted: Expr) -> Result<Expr> {
    let kernel = |call: &Call<'_>| {
        let (lists, items) = Lists::split(&call.arguments[0])?;
        let found = last_equal(call, &lists, &items)?;
        call.booleans(|row| Ok(found[row].is_some()))
    };
    let wanted = comparable_with(place, item_type(&list.data_type).unwrap_or(&DataType::Null), wanted)?;
    Expr::call(Function::new(place, kernel), vec![list, wanted], DataType::Boolean)
}

fn comparable_with(place: &Place, item: &DataType, wanted: Expr) -> Result<Expr> {
    match (Family::of(item), Family::of(&wanted.data_type)) {
        (Family::Null, _) | (_, Family::Null) => Ok(wanted),
        (Family::Nested, _) if common_type(item, &wanted.data_type)? == *item => cast(place, wanted, item, false),
        (own, other) if own == other && own != Family::Nested => Ok(wanted),
        _ => Err(mismatch("cannot compare", item, &wanted.data_type)),
    }
}

/// For each row, the place of the last of its items that equals the second argument.
fn last_equal(call: &Call<'_>, lists: &Lists, items: &ArrayRef) -> Result<Vec<Option<usize>>> {
    let (list_at, wanted, mut found) = (call.place(0), &call.arguments[1], vec![None; call.present.len()]);
    if items.logical_null_count() == items.len() {
        return Ok(found);
    }
    let pairs = || call.present.set_indices().flat_map(|row| lists.items_of(list_at(row)).map(move |item| (row, item)));
    let taken = |values: &ArrayRef, place: fn((usize, usize)) -> usize| {
        take(values, &UInt64Array::from_iter_values(pairs().map(|pair| place(pair) as u64)), None).map_err(unexpected)
    };
    let candidates = taken(items, |(_, item)| item)?;
    let wanted = if wanted.len() == 1 { wanted.clone() } else { taken(wanted, |(row, _)| row)? };
    let equal = Orders::of(&candidates, &wanted, candidates.len())?.equal;
    for (place, (row, item)) in pairs().enumerate() {
        if equal.value(place) && candidates.is_valid(place) {
            found[row] = Some(item);
        }
    }
    Ok(found)
}

pub(super) fn length(call: &Call<'_>) -> Result<ArrayRef> {
    let ((lists, _), list_at) = (Lists::split(&call.arguments[0])?, call.place(0));
    call.integers(|row| lists.items_of(list_at(row)).len() as i64)
}
