//! The values of statistics, whose lists and objects are flat in WIT.

use serde_json::Value as Json;
use txnstore_core::{Error, Result, limits};

use crate::api::{StatisticNode as Node, StatisticValue};
use crate::wire::{FromJson, IntoJson, object, unexpected};

impl IntoJson for StatisticValue {
    fn into_json(self) -> Result<Json> {
        match self {
            Self::Boolean(value) => value.into_json(),
            Self::Integer(value) => value.into_json(),
            Self::Float(value) => value.into_json(),
            Self::Text(value) => value.into_json(),
            Self::Nested(nodes) => {
                let mut nodes = nodes.into_iter();
                let value = assemble(&mut nodes, 0)?;
                match nodes.len() {
                    0 => Ok(value),
                    more => Err(Error::invalid(format!("the nested value has {more} nodes after its end"))),
                }
            }
        }
    }
}

fn assemble(nodes: &mut impl Iterator<Item = Node>, depth: usize) -> Result<Json> {
    if depth > limits::DEPTH {
        return Err(Error::invalid(format!("the value is nested more than {} deep", limits::DEPTH)));
    }
    match nodes.next().ok_or_else(|| Error::invalid("the nested value ends before it is whole"))? {
        Node::Boolean(value) => value.into_json(),
        Node::Integer(value) => value.into_json(),
        Node::Float(value) => value.into_json(),
        Node::Text(value) => value.into_json(),
        Node::Items(count) => (0..count).map(|_| assemble(nodes, depth + 1)).collect(),
        Node::Fields(keys) => object(keys.into_iter().map(|key| Ok((key, assemble(nodes, depth + 1)?)))),
    }
}

impl FromJson for StatisticValue {
    fn from_json(json: Json) -> Result<Self> {
        let mut nodes = Vec::new();
        flatten(json, &mut nodes)?;
        Ok(match nodes.as_mut_slice() {
            [Node::Boolean(value)] => Self::Boolean(*value),
            [Node::Integer(value)] => Self::Integer(*value),
            [Node::Float(value)] => Self::Float(*value),
            [Node::Text(value)] => Self::Text(std::mem::take(value)),
            _ => Self::Nested(nodes),
        })
    }
}

fn flatten(json: Json, nodes: &mut Vec<Node>) -> Result<()> {
    let (node, inside) = match json {
        Json::Bool(value) => (Node::Boolean(value), Vec::new()),
        Json::Number(_) if json.is_f64() => (Node::Float(f64::from_json(json)?), Vec::new()),
        Json::Number(_) => (Node::Integer(i64::from_json(json)?), Vec::new()),
        Json::String(value) => (Node::Text(value), Vec::new()),
        Json::Array(items) => (Node::Items(items.len() as u32), items),
        Json::Object(fields) => {
            let (keys, values) = fields.into_iter().unzip();
            (Node::Fields(keys), values)
        }
        Json::Null => return Err(unexpected(&json)),
    };
    nodes.push(node);
    inside.into_iter().try_for_each(|value| flatten(value, nodes))
}
