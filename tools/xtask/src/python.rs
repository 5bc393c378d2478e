//! The typed Python methods and results, from the operations' JSON schemas.

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value as Json};
use txnstore_core::operations::{Description, describe};

const WIDTH: usize = 116;

const HEADER: &str = r#""""Every operation as a typed method, with the types of its arguments and results.

Generated from the table of operations by `make generate`. Do not edit.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

from ._results import Record
"#;

const CLASS: &str = r#"

class Operations:
    """A store's operations, as ``store.ops``.

    A result is a dict whose fields can also be read as attributes. With a ``request_id``, a write
    is safe to send again: for an hour, a repeat gets the first answer.
    """

    def __init__(self, call: Callable[[str, Mapping[str, Any]], Any]) -> None:
        self._call = call
"#;

const AWAITED: &str = r#""""Generated from the table of operations by `make generate`. Do not edit."""

from .. import operations as blocking
from ._wrapping import Handle, awaited


class Operations(Handle[blocking.Operations]):
    """A store's operations, as ``store.ops``."""

"#;

/// The named types of either the arguments or the results.
pub struct Types {
    pub definitions: Map<String, Json>,
    pub are_results: bool,
}

pub fn files() -> [(&'static str, String); 2] {
    [
        ("bindings-python/python/txnstore/operations.py", operations()),
        ("bindings-python/python/txnstore/aio/_operations.py", awaited_operations()),
    ]
}

fn awaited_operations() -> String {
    let names = describe(&mut Default::default(), &mut Default::default()).into_iter().map(|operation| operation.name);
    names.fold(AWAITED.to_owned(), |text, name| text + &format!("    {name} = awaited(blocking.Operations.{name})\n"))
}

fn operations() -> String {
    let mut for_arguments = SchemaSettings::default().for_deserialize().into_generator();
    let mut for_results = SchemaSettings::default().for_serialize().into_generator();
    let operations = describe(&mut for_arguments, &mut for_results);
    let arguments = Types { definitions: for_arguments.take_definitions(true), are_results: false };
    let results = Types { definitions: for_results.take_definitions(true), are_results: true };

    let mut choices: Vec<_> = [&arguments, &results].iter().flat_map(|types| types.choices()).collect();
    choices.sort();
    choices.dedup();
    let methods: String = operations.iter().map(|operation| method(operation, &arguments, &results)).collect();
    [HEADER, "\n", &choices.concat(), &arguments.classes(|_| true), &results.classes(|_| true), CLASS, &methods]
        .concat()
}

pub fn fields(schema: &Json) -> Vec<(&str, &Json, bool)> {
    let is_required = |name: &str| schema["required"].as_array().is_some_and(|names| names.contains(&name.into()));
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.map(|(name, field)| (name.as_str(), field, is_required(name))).collect()
}

pub fn alternatives(schema: &Json) -> Option<&Vec<Json>> {
    schema["anyOf"].as_array().or(schema["oneOf"].as_array())
}

/// The texts that it may be, if it can be nothing else.
pub fn texts(schema: &Json) -> Option<Vec<Json>> {
    match alternatives(schema) {
        Some(alternatives) => Some(alternatives.iter().map(texts).collect::<Option<Vec<_>>>()?.concat()),
        None => schema["enum"].as_array().cloned().or_else(|| Some(vec![schema.get("const")?.clone()])),
    }
}

fn literal(texts: &[Json]) -> String {
    format!("Literal[{}]", texts.iter().map(Json::to_string).collect::<Vec<_>>().join(", "))
}

/// Rust's marks for code, and its links to methods, as a docstring has them.
pub fn markup(text: &str) -> String {
    let text = text.replace('`', "``").replace('\\', "\\\\");
    text.replace("[``", ":meth:`").replace("``]", "`").replace("::", ".")
}

fn wrap(text: &str, first_indent: &str, indent: &str) -> String {
    let mut lines = vec![first_indent.to_owned()];
    for word in markup(text).split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.trim().is_empty() || line.ends_with("\"\"\"") => line.push_str(word),
            Some(line) if line.len() + word.len() < WIDTH => *line = format!("{line} {word}"),
            _ => lines.push(format!("{indent}{word}")),
        }
    }
    lines.join("\n")
}

fn docstring(schema: &Json) -> String {
    schema["description"].as_str().map(|text| wrap(text, "    \"\"\"", "    ") + "\"\"\"\n").unwrap_or_default()
}

impl Types {
    fn choices(&self) -> Vec<String> {
        let alias = |(name, schema)| Some(format!("{name}: TypeAlias = {}\n", literal(&texts(schema)?)));
        self.definitions.iter().filter_map(alias).collect()
    }

    fn referred(&self, schema: &Json) -> Option<(&String, &Json)> {
        self.definitions.get_key_value(schema["$ref"].as_str()?.rsplit('/').next()?)
    }

    fn class_name(&self, name: &str) -> String {
        if self.are_results { name.to_owned() } else { format!("{name}Argument") }
    }

    fn annotation(&self, schema: &Json) -> String {
        match self.referred(schema) {
            Some((name, referred)) if texts(referred).is_some() => return name.clone(),
            Some((name, referred)) if referred.get("properties").is_some() => return self.class_name(name),
            Some((name, _)) if name.ends_with("Value") => return "Any".to_owned(),
            Some((_, referred)) => return self.annotation(referred),
            None => {}
        }
        let kinds = schema["type"].as_array().cloned().unwrap_or_else(|| vec![schema["type"].clone()]);
        let mut parts: Vec<_> = match (texts(schema), alternatives(schema)) {
            (Some(texts), _) => vec![literal(&texts)],
            (None, Some(alternatives)) => alternatives.iter().map(|one| self.annotation(one)).collect(),
            (None, None) => kinds.iter().map(|kind| self.plain_annotation(kind, schema)).collect(),
        };
        parts.dedup();
        if parts.iter().any(|part| part == "Any") { "Any".to_owned() } else { parts.join(" | ") }
    }

    fn plain_annotation(&self, kind: &Json, schema: &Json) -> String {
        let (list, dict) = if self.are_results { ("list", "dict") } else { ("Sequence", "Mapping") };
        match kind.as_str() {
            Some("array") => format!("{list}[{}]", self.annotation(&schema["items"])),
            Some("object") => format!("{dict}[str, {}]", self.annotation(&schema["additionalProperties"])),
            Some("integer") => "int".to_owned(),
            Some("number") => "float".to_owned(),
            Some("string") => "str".to_owned(),
            Some("boolean") => "bool".to_owned(),
            Some("null") => "None".to_owned(),
            _ => "Any".to_owned(),
        }
    }

    /// Python that makes records of the dicts in `value`, if there are any to make.
    fn conversion(&self, schema: &Json, value: &str) -> Option<String> {
        if let Some((name, referred)) = self.referred(schema) {
            return referred.get("properties").map(|_| format!("{name}({value})"));
        }
        if let Some(converted) = alternatives(schema).and_then(|alternatives| self.conversion(&alternatives[0], value))
        {
            return Some(format!("None if {value} is None else {converted}"));
        }
        match (schema.get("items"), schema.get("additionalProperties")) {
            (Some(items), _) => Some(format!("[{} for item in {value}]", self.conversion(items, "item")?)),
            (_, Some(values)) => {
                Some(format!("{{key: {} for key, item in {value}.items()}}", self.conversion(values, "item")?))
            }
            _ => None,
        }
    }

    /// The annotation of a result, and the statements that return it from `call`.
    pub fn returning(&self, result: &Json, call: String) -> (String, String) {
        let returns = self.annotation(result);
        let body = match self.conversion(result, "result") {
            _ if returns == "None" => call,
            Some(converted) => format!("result = {call}\n        return {converted}"),
            None => format!("result: {returns} = {call}\n        return result"),
        };
        (returns, body)
    }

    pub fn classes(&self, wanted: fn(&str) -> bool) -> String {
        let classes =
            self.definitions.iter().filter(|(name, schema)| wanted(name) && schema.get("properties").is_some());
        classes.map(|(name, schema)| self.class(name, schema)).collect()
    }

    fn class(&self, name: &str, schema: &Json) -> String {
        let base = if self.are_results { "Record" } else { "TypedDict, total=False" };
        let mut text = format!("\n\nclass {}({base}):\n", self.class_name(name));
        text += &schema.get("description").map(|_| docstring(schema) + "\n").unwrap_or_default();
        let mut conversions = String::new();
        for (field, schema, _) in fields(schema) {
            text += &format!("    {field}: {}\n{}", self.annotation(schema), docstring(schema));
            if let Some(converted) = self.conversion(schema, &format!("self[\"{field}\"]")).filter(|_| self.are_results)
            {
                conversions += &format!("        self[\"{field}\"] = {converted}\n");
            }
        }
        if !conversions.is_empty() {
            text += "\n    def __init__(self, fields: Mapping[str, Any]) -> None:\n        super().__init__(fields)\n";
        }
        text + &conversions
    }
}

fn method(operation: &Description, arguments: &Types, results: &Types) -> String {
    let (name, result) = (operation.name, operation.result.as_value());
    let request_id = serde_json::json!({"type": "string"});
    let mut fields = fields(operation.arguments.as_value());
    fields.extend(operation.writes.then_some(("request_id", &request_id, false)));
    fields.sort_by_key(|(.., is_required)| !is_required);

    let (mut parameters, mut documented, mut passed) = (String::new(), String::new(), String::new());
    for (field, schema, is_required) in fields {
        let annotation = arguments.annotation(schema);
        if !is_required && !parameters.contains("*,") {
            parameters += "        *,\n";
        }
        let or_none = if annotation == "Any" || annotation.ends_with("None") { "" } else { " | None" };
        let default = if is_required { String::new() } else { format!("{or_none} = None") };
        parameters += &format!("        {field}: {annotation}{default},\n");
        passed += &format!("            \"{field}\": {field},\n");
        if let Some(text) = schema["description"].as_str() {
            documented += &(wrap(&format!("{field}: {text}"), &" ".repeat(12), &" ".repeat(16)) + "\n");
        }
    }
    let summary = wrap(operation.doc, "        \"\"\"", "        ");
    let doc = if documented.is_empty() { summary } else { format!("{summary}\n\n        Args:\n{documented}        ") };
    let passed = if passed.is_empty() { "{}".to_owned() } else { format!("{{\n{passed}        }}") };
    let (returns, body) = results.returning(result, format!("self._call(\"{name}\", {passed})"));
    format!("\n    def {name}(\n        self,\n{parameters}    ) -> {returns}:\n{doc}\"\"\"\n        {body}\n")
}
