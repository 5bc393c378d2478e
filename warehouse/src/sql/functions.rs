//! The functions, by name.

use arrow_array::{Array, ArrayRef};
use txnstore_core::{DataType, Error, Result, Value, quoted, suggestion};

use super::casts::cast;
use super::constants::{Use, of_own_type};
use super::family::{Family, is_integer};
use super::syntax::Syntax;
use super::{Binder, nested, numbers, text, time};
use crate::columns::unexpected;
use crate::expression::order::Orders;
use crate::expression::{Call, Comparison, Expr, Function, Place};

/// What an argument must be, unless it is NULL.
#[derive(Clone, Copy)]
pub(super) enum Takes {
    Text,
    /// It arrives as an `int64`.
    Integer,
    Number,
    Anything,
}

pub(super) struct Definition {
    /// With spaces between them.
    pub names: &'static str,
    pub takes: &'static [Takes],
    /// How many of the last arguments may be left out.
    pub optional: usize,
    pub bind: fn(&Place, Vec<Expr>) -> Result<Expr>,
}

impl Definition {
    pub const fn new(
        names: &'static str,
        takes: &'static [Takes],
        bind: fn(&Place, Vec<Expr>) -> Result<Expr>,
    ) -> Self {
        Self { names, takes, optional: 0, bind }
    }

    pub const fn last_is_optional(self) -> Self {
        Self { optional: 1, ..self }
    }
}

/// Those whose arguments give one another their types, or that take any number of them.
const SPECIAL: &str =
    "coalesce ifnull nullif if greatest least concat contains list_contains now current_timestamp current_date";

fn definitions() -> impl Iterator<Item = &'static Definition> {
    [text::FUNCTIONS, numbers::FUNCTIONS, time::FUNCTIONS].into_iter().flatten()
}

impl Binder<'_> {
    pub(super) fn call(&mut self, place: &Place, name: &str, parts: &[Syntax], meets: &DataType) -> Result<Expr> {
        let all = Vec::from_iter(parts);
        match (name, parts) {
            ("coalesce", [_, ..]) | ("ifnull", [_, _]) => Expr::coalesce(self.of_one_type(place, &all, meets)?),
            ("if", [condition, ..]) if parts.len() == 3 => {
                Expr::case(vec![self.condition(condition)?], self.of_one_type(place, &all[1..], meets)?)
            }
            ("nullif", [value, other]) => {
                let operand = self.operand(value)?;
                let are_equal = self.compare(place, Comparison::EQUAL, &operand, other)?;
                let value = self.bound(&operand, meets)?;
                Expr::case(vec![are_equal], vec![Expr::null(value.data_type.clone()), value])
            }
            ("greatest" | "least", [_, ..]) => {
                extreme(place, self.of_one_type(place, &all, meets)?, name == "greatest")
            }
            ("concat", [_, ..]) => text::concatenate(place, self.own_values(parts)?, true),
            ("contains" | "list_contains", [whole, part]) => {
                let whole = self.own_value(whole)?;
                match nested::item_type(&whole.data_type).cloned() {
                    Some(item) => nested::contains(place, whole, self.value_for(part, &item, Use::Compared)?),
                    None => text::contains(
                        place,
                        checked(place, name, &[Takes::Text; 2], vec![whole, self.own_value(part)?])?,
                    ),
                }
            }
            ("now" | "current_timestamp", []) => self.now(),
            ("current_date", []) => cast(place, self.now()?, &DataType::Date, false),
            (_, [moment]) if time::is_part(name) => time::part(place, name, self.own_value(moment)?),
            _ => {
                let definition =
                    definitions().find(|definition| definition.names.split(' ').any(|known| known == name));
                let takes_so_many = |definition: &&Definition| {
                    (definition.takes.len() - definition.optional..=definition.takes.len()).contains(&parts.len())
                };
                let definition = definition.filter(takes_so_many).ok_or_else(|| refusal(name, parts.len()))?;
                (definition.bind)(place, checked(place, name, definition.takes, self.own_values(parts)?)?)
            }
        }
    }

    fn now(&self) -> Result<Expr> {
        of_own_type(Value::Timestamp { nanos: i128::from(self.context.now_ms) * 1_000_000, zoned: true })
    }
}

fn refusal(name: &str, count: usize) -> Error {
    let lists = definitions().map(|definition| definition.names).chain([SPECIAL]);
    let known: Vec<_> = lists.flat_map(|names| names.split(' ')).chain(time::part_names()).collect();
    Error::invalid(match known.contains(&name) {
        true => format!("{name} does not take {count} argument{}", if count == 1 { "" } else { "s" }),
        false => format!("there is no function {}{}", quoted(name), suggestion(name, known)),
    })
}

pub(super) fn checked(place: &Place, name: &str, takes: &[Takes], arguments: Vec<Expr>) -> Result<Vec<Expr>> {
    let check = |(takes, argument): (&Takes, Expr)| {
        let (given, family) = (&argument.data_type, Family::of(&argument.data_type));
        let wanted = match takes {
            Takes::Integer if is_integer(given) || family == Family::Null => {
                return cast(place, argument, &DataType::Int64, false);
            }
            Takes::Integer => "an integer",
            Takes::Text if !matches!(family, Family::Text | Family::Null) => "text",
            Takes::Number if !matches!(family, Family::Number | Family::Null) => "a number",
            _ => return Ok(argument),
        };
        Err(Error::invalid(format!("{name} takes {wanted} where it is given a value of type {given}; cast it")))
    };
    takes.iter().zip(arguments).map(check).collect()
}

/// `greatest` or `least`, of values of one type. They pass over NULL.
fn extreme(place: &Place, values: Vec<Expr>, is_greatest: bool) -> Result<Expr> {
    let data_type = values[0].data_type.clone();
    if data_type.is_nested() {
        return Err(Error::invalid(format!("values of type {data_type} have no order")));
    }
    let better = move |call: &Call<'_>, best: ArrayRef, other: &ArrayRef| {
        let orders = Orders::of(other, &best, call.present.len())?;
        let wins = if is_greatest { orders.greater } else { orders.less };
        let both = arrow_select::concat::concat(&[&best, other]).map_err(unexpected)?;
        call.picks(&both, |row| {
            let (own, others) = (row.min(best.len() - 1), row.min(other.len() - 1));
            Some(if other.is_valid(others) && (best.is_null(own) || wins.value(row)) {
                best.len() + others
            } else {
                own
            })
        })
    };
    let kernel = move |call: &Call<'_>| {
        call.arguments.iter().try_fold(call.arguments[0].clone(), |best, other| better(call, best, other))
    };
    Expr::call(Function::new(place, kernel).taking_nulls(), values, data_type)
}
