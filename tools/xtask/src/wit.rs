//! The component's WIT interface and the Rust that joins it to the core, from the operations' JSON schemas.

use std::collections::BTreeMap;

use heck::{ToKebabCase, ToSnakeCase, ToUpperCamelCase};
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value as Json, json};
use txnstore_core::ErrorKind;
use txnstore_core::operations::{Description, describe};

use crate::python::{alternatives, fields, texts};

const TEMPLATE: &str = include_str!("../../../bindings-wasm/component/api.template.wit");
const NOTICE: &str = "Generated from the tables of operations and of data calls by `make generate`. Do not edit.";
const WIDTH: usize = 110;

/// From here on the table holds the handles' own steps, which are left to `call`.
const FIRST_STEP: &str = "begin";
/// A component cannot wait, so this too is left to `call`, which answers at once.
const WAITING: &str = "wait_for_commit";
/// Options that came after their function was released. A record cannot grow, so these too are left to `call`.
const LATER_OPTIONS: [(&str, &str); 11] = [
    ("create_table", "primary_key"),
    ("create_table", "not_null"),
    ("create_table", "sort_by"),
    ("create_table", "merge_on_read"),
    ("update_partition_statistics", "expect"),
    ("update_partition_statistics", "txn_id"),
    ("list_partition_statistics", "partitions"),
    ("acquire_mutex", "label"),
    ("drop_statistics", "expect"),
    ("history", "before"),
    ("drop_partition_statistics", "expect"),
];
/// Likewise the fields that came after their record was released.
const LATER_FIELDS: [(&str, &str); 14] = [
    ("TableInfo", "primary_key"),
    ("TableInfo", "not_null"),
    ("TableInfo", "sort_by"),
    ("TableInfo", "merge_on_read"),
    ("HistoryEntry", "inserted"),
    ("HistoryEntry", "updated"),
    ("HistoryEntry", "deleted"),
    ("Compaction", "took_ms"),
    ("Settings", "max_user_txns"),
    ("Settings", "max_user_txn_ms"),
    ("Settings", "max_user_locks"),
    ("Settings", "max_user_backlog"),
    ("Settings", "max_user_reply_bytes"),
    ("Settings", "max_user_staged_bytes"),
];
/// The unions, whose cases have no names in a schema.
const IN_TEMPLATE: [&str; 4] = ["Value", "StatisticValue", "Partition", "Partitions"];
const WIT_KEYWORDS: &str = "as async bool borrow char constructor enum export flags from func future import include \
    interface list map option own package record resource result static stream string tuple type use variant with world";

pub fn files() -> Vec<(&'static str, String)> {
    let mut for_arguments = SchemaSettings::default().for_deserialize().into_generator();
    let mut for_results = SchemaSettings::default().for_serialize().into_generator();
    let operations = describe(&mut for_arguments, &mut for_results);
    let error_kind = for_results.subschema_for::<ErrorKind>();
    let (arguments, results) = (for_arguments.take_definitions(true), for_results.take_definitions(true));
    let mut interface = Interface { arguments: &arguments, results: &results, types: BTreeMap::new() };
    interface.type_of(error_kind.as_value(), Side::Result);

    let (mut functions, mut untyped) = (Vec::new(), Vec::new());
    let steps = operations.iter().position(|operation| operation.name == FIRST_STEP).unwrap_or(operations.len());
    for (place, operation) in operations.iter().enumerate() {
        let mut extended = interface.clone();
        match extended.function(operation).filter(|_| place < steps && operation.name != WAITING) {
            Some(function) => {
                functions.push(function);
                interface = extended;
            }
            None => untyped.push(format!("`{}`", operation.name)),
        }
    }
    let (types, functions) = (Code::join(interface.types.values()), Code::join(&functions));
    let (tables, data_calls) = crate::data_calls::wit::interface();
    let wit = TEMPLATE
        .replace("{tables}", &tables)
        .replace("{types}", &types.wit)
        .replace("{untyped}", &comment(&format!("These have no function of their own: {}.", untyped.join(", ")), 8))
        .replace("{functions}", &functions.wit);
    let rust =
        format!("//! {NOTICE}\n\ntypes! {{\n{}}}\n\noperations! {{\n{}}}\n\n{data_calls}", types.rust, functions.rust);
    vec![
        ("bindings-wasm/component/wit/txnstore.wit", format!("// {NOTICE}\n\n{wit}")),
        ("bindings-wasm/component/src/generated.rs", rust),
    ]
}

/// One type or declaration, in both languages.
#[derive(Clone, Default)]
struct Code {
    wit: String,
    rust: String,
}

impl Code {
    fn new(wit: impl Into<String>, rust: impl Into<String>) -> Self {
        Self { wit: wit.into(), rust: rust.into() }
    }

    fn named(name: &str) -> Self {
        Self::new(identifier(name), name.to_upper_camel_case())
    }

    /// Puts it in the place of each `_`.
    fn inside(self, wit: &str, rust: &str) -> Self {
        Self::new(wit.replace('_', &self.wit), rust.replace('_', &self.rust))
    }

    fn optional(self) -> Self {
        if self.wit.starts_with("option<") { self } else { self.inside("option<_>", "Option<_>") }
    }

    fn join<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        parts.into_iter().fold(Self::default(), |all, part| Self::new(all.wit + &part.wit, all.rust + &part.rust))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Argument,
    Result,
}

#[derive(Clone)]
struct Interface<'a> {
    arguments: &'a Map<String, Json>,
    results: &'a Map<String, Json>,
    /// The declarations that the functions so far need.
    types: BTreeMap<String, Code>,
}

impl Interface<'_> {
    /// `None` if WIT cannot express it.
    fn type_of(&mut self, schema: &Json, side: Side) -> Option<Code> {
        if let Some(reference) = schema["$ref"].as_str() {
            return self.definition(reference.rsplit('/').next()?, side);
        }
        if let Some(alternatives) = alternatives(schema) {
            let [some, none] = alternatives.as_slice() else { return None };
            return self.type_of(some, side).filter(|_| none["type"] == "null").map(Code::optional);
        }
        match schema["type"].as_array().map(Vec::as_slice) {
            Some([kind, none]) if none == "null" => self.plain_type(kind, schema, side).map(Code::optional),
            Some(_) => None,
            None => self.plain_type(&schema["type"], schema, side),
        }
    }

    fn plain_type(&mut self, kind: &Json, schema: &Json, side: Side) -> Option<Code> {
        Some(match kind.as_str() {
            Some("array") => self.type_of(schema.get("items")?, side)?.inside("list<_>", "Vec<_>"),
            Some("object") => {
                let values = self.type_of(schema.get("additionalProperties")?, side)?;
                values.inside("list<tuple<string, _>>", "Vec<(String, _)>")
            }
            Some("integer") if schema["format"] == "uint32" => Code::new("u32", "u32"),
            Some("integer") if schema["format"] == "int64" => Code::new("s64", "i64"),
            Some("integer") => Code::new("u64", "u64"),
            Some("number") => Code::new("f64", "f64"),
            Some("boolean") => Code::new("bool", "bool"),
            Some("null") => Code::new("_", "()"),
            Some("string") => Code::new("string", "String"),
            // A setting may be of any type, and can always be given as text.
            None if side == Side::Argument => Code::new("string", "String"),
            _ => return None,
        })
    }

    fn definition(&mut self, name: &str, side: Side) -> Option<Code> {
        let schema = if side == Side::Argument { self.arguments } else { self.results }.get(name)?;
        if IN_TEMPLATE.contains(&name) {
            return Some(Code::named(name));
        }
        if name == "AsOf" {
            return Some(Code::named("Value"));
        }
        if let Some(cases) = texts(schema) {
            return Some(self.enumeration(name, schema, &cases));
        }
        if schema.get("properties").is_none() {
            return self.type_of(schema, side);
        }
        let mut released = fields(schema);
        released.retain(|(field, ..)| !LATER_FIELDS.contains(&(name, field)));
        // An argument may leave out fields that a result of the same type always has.
        let is_twin = side == Side::Argument && self.results.contains_key(name);
        let name = if is_twin { format!("{name}Argument") } else { name.to_owned() };
        self.record(&name, &description(schema, 4), &released, side)
    }

    fn enumeration(&mut self, name: &str, schema: &Json, cases: &[Json]) -> Code {
        let case = |text: &Json| {
            let documented = alternatives(schema).into_iter().flatten().find(|case| case["const"] == *text);
            let Code { wit, rust } = Code::named(text.as_str().unwrap_or_default());
            let doc = documented.map(|case| description(case, 8)).unwrap_or_default();
            Code::new(format!("{doc}        {wit},\n"), format!("        {rust} = {text},\n"))
        };
        self.declare("enum", name, &description(schema, 4), &cases.iter().map(case).collect::<Vec<_>>())
    }

    fn record(&mut self, name: &str, doc: &str, fields: &[(&str, &Json, bool)], side: Side) -> Option<Code> {
        let field = |&(field, schema, is_required): &(&str, &Json, bool)| {
            let code = self.type_of(schema, side)?;
            let code = if is_required { code } else { code.optional() };
            let wit = format!("{}        {}: {},\n", description(schema, 8), identifier(field), code.wit);
            Some(Code::new(wit, format!("        {} = {field:?},\n", rust_identifier(field))))
        };
        let members: Vec<_> = fields.iter().map(field).collect::<Option<_>>()?;
        Some(self.declare("record", name, doc, &members))
    }

    fn declare(&mut self, keyword: &str, name: &str, doc: &str, members: &[Code]) -> Code {
        let (name, members) = (Code::named(name), Code::join(members));
        let wit = format!("\n{doc}    {keyword} {} {{\n{}    }}\n", name.wit, members.wit);
        let rust = format!("    {keyword} {} {{\n{}    }}\n", name.rust, members.rust);
        self.types.insert(name.wit.clone(), Code::new(wit, rust));
        name
    }

    fn function(&mut self, operation: &Description) -> Option<Code> {
        let name = operation.name;
        let about_request_id = "Makes the call safe to send again: for an hour, a repeat gets the first answer.";
        let request_id = json!({"type": "string", "description": about_request_id});
        let (required, mut optional): (Vec<_>, Vec<_>) =
            fields(operation.arguments.as_value()).into_iter().partition(|(.., is_required)| *is_required);
        optional.retain(|(field, ..)| !LATER_OPTIONS.contains(&(name, field)));
        let options_name = if optional.is_empty() { "write_options".to_owned() } else { format!("{name}_options") };
        let options_of = if optional.is_empty() {
            "a write that has no others".to_owned()
        } else {
            format!("`{}`", identifier(name))
        };
        optional.extend(operation.writes.then_some(("request_id", &request_id, false)));

        let (mut doc, mut in_wit, mut in_rust) = (comment(operation.doc, 8), Vec::new(), Vec::new());
        for (field, schema, _) in required {
            let code = self.type_of(schema, Side::Argument)?;
            in_wit.push(format!("{}: {}", identifier(field), code.wit));
            in_rust.push(format!("{}: {} = {field:?}", rust_identifier(field), code.rust));
            if let Some(text) = schema["description"].as_str() {
                doc += &format!("        ///\n{}", comment(&format!("`{}`: {text}", field.to_kebab_case()), 8));
            }
        }
        let mut options = String::new();
        if !optional.is_empty() {
            let about = comment(&format!("The options of {options_of}."), 4);
            let code = self.record(&options_name, &about, &optional, Side::Argument)?;
            in_wit.push(format!("options: option<{}>", code.wit));
            options = format!(" with {}", code.rust);
        }
        let result = self.type_of(operation.result.as_value(), Side::Result)?;
        Some(Code::new(
            format!(
                "\n{doc}        {}: func({}) -> result<{}, error>;\n",
                identifier(name),
                in_wit.join(", "),
                result.wit
            ),
            format!("    {name}({}){options} -> {};\n", in_rust.join(", "), result.rust),
        ))
    }
}

pub fn identifier(name: &str) -> String {
    let name = name.to_kebab_case();
    if WIT_KEYWORDS.split(' ').any(|keyword| keyword == name) { format!("%{name}") } else { name }
}

/// As `wit-bindgen` spells it.
fn rust_identifier(name: &str) -> String {
    if matches!(name, "type" | "where") { format!("{name}_") } else { name.to_snake_case() }
}

fn description(schema: &Json, indent: usize) -> String {
    comment(schema["description"].as_str().unwrap_or_default(), indent)
}

pub fn comment(text: &str, indent: usize) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => *line = format!("{line} {word}"),
            _ => lines.push(format!("{:indent$}/// {word}", "")),
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}
