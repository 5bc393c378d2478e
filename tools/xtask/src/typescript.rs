//! The typed JavaScript methods and results, from the operations' JSON schemas.

use heck::{ToLowerCamelCase, ToUpperCamelCase};
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value as Json, json};
use txnstore_core::operations::{Description, describe};

const NOTICE: &str = "// Generated from the table of operations by `make generate`. Do not edit.\n";

const IMPORTS: &str = r#"
import type { CallOptions } from "../options.js";
import type { ColumnValue, Integer, Mapping, TaggedValue } from "../values.js";
"#;

const OPERATIONS: &str = "
/**
 * A store's operations, as `store.ops`. With a `requestId`, a write is safe to send again: for an
 * hour, a repeat gets the first answer.
 */
export interface Operations {
";

const SHAPES: &str = r#"
import type { Shape } from "../casing.js";

/** For each operation, where its arguments and its result have names that are txnstore's own. */
export const operations = {
"#;

/// The named types of either the arguments or the results.
pub struct Types {
    pub definitions: Map<String, Json>,
    pub are_results: bool,
}

pub fn files() -> Vec<(&'static str, String)> {
    let mut for_arguments = SchemaSettings::default().for_deserialize().into_generator();
    let mut for_results = SchemaSettings::default().for_serialize().into_generator();
    let operations = describe(&mut for_arguments, &mut for_results);
    let arguments = Types { definitions: for_arguments.take_definitions(true), are_results: false };
    let results = Types { definitions: for_results.take_definitions(true), are_results: true };

    let mut declarations = [arguments.declarations(), results.declarations()].concat();
    declarations.extend(operations.iter().map(|operation| arguments_of(operation, &arguments)));
    declarations.sort();
    declarations.dedup();
    let declarations: String = declarations.into_iter().map(|(_, text)| text).collect();
    let methods: String = operations.iter().map(|operation| method(operation, &results)).collect();

    let shape = |operation: &Description| {
        let (given, result) =
            (arguments.shape(&arguments_schema(operation)), results.shape(operation.result.as_value()));
        format!("  {}: [{given}, {result}],\n", operation.name)
    };
    let shapes: String = operations.iter().map(shape).collect();
    let end = "} satisfies Record<string, [Shape, Shape]>;\n";
    vec![
        ("bindings-js/generated/operations.ts", [NOTICE, IMPORTS, &declarations, OPERATIONS, &methods, "}\n"].concat()),
        ("bindings-js/generated/shapes.ts", [NOTICE, SHAPES, &shapes, end].concat()),
    ]
}

fn arguments_schema(operation: &Description) -> Json {
    let mut schema = operation.arguments.as_value().clone();
    if schema["properties"].is_null() {
        schema["properties"] = json!({});
    }
    if operation.writes {
        schema["properties"]["request_id"] = json!({"type": "string"});
    }
    schema
}

fn arguments_name(operation: &Description) -> String {
    format!("{}Arguments", operation.name.to_upper_camel_case())
}

fn arguments_of(operation: &Description, arguments: &Types) -> (String, String) {
    let name = arguments_name(operation);
    (name.clone(), arguments.interface(&name, &arguments_schema(operation)))
}

fn method(operation: &Description, results: &Types) -> String {
    let needs_arguments = operation.arguments.get("required").is_some();
    let given = format!("args{}: {}", if needs_arguments { "" } else { "?" }, arguments_name(operation));
    let result = results.annotation(operation.result.as_value());
    let (name, doc) = (operation.name.to_lower_camel_case(), comment(Some(operation.doc), "  "));
    format!("{doc}  {name}({given}, options?: CallOptions): Promise<{result}>;\n")
}

/// Rust's links to methods, in plain words.
fn without_links(text: &str) -> String {
    let text = text.replace("[`Transaction::", "a transaction's `");
    ["[`Store::", "[`Table::", "[`Snapshot::", "[`", "`]"].iter().fold(text, |text, mark| text.replace(mark, "`"))
}

pub fn comment(text: Option<&str>, indent: &str) -> String {
    let one_line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ").replace("*/", "*\\/");
    text.map(|text| format!("{indent}/** {} */\n", one_line(&without_links(text)))).unwrap_or_default()
}

fn alternatives(schema: &Json) -> &[Json] {
    schema["anyOf"].as_array().or(schema["oneOf"].as_array()).map_or(&[], Vec::as_slice)
}

impl Types {
    fn referred(&self, schema: &Json) -> Option<(&String, &Json)> {
        self.definitions.get_key_value(schema["$ref"].as_str()?.rsplit('/').next()?)
    }

    /// A choice of texts is the same both ways; the rest differ in what may be left out.
    fn type_name(&self, name: &str, schema: &Json) -> String {
        let is_text = |schema: &Json| schema["type"] == "string";
        let is_choice =
            is_text(schema) || (!alternatives(schema).is_empty() && alternatives(schema).iter().all(is_text));
        match (name, self.are_results) {
            ("Value", true) => "TaggedValue".to_owned(),
            ("Value", false) => "ColumnValue".to_owned(),
            (_, false) if !is_choice => format!("{name}Argument"),
            _ => name.to_owned(),
        }
    }

    /// Each with its name, to sort by.
    pub fn declarations(&self) -> Vec<(String, String)> {
        let declare = |(name, schema): (&String, &Json)| {
            let name = self.type_name(name, schema);
            let doc = comment(schema["description"].as_str(), "");
            let text = match schema.get("properties") {
                Some(_) => self.interface(&name, schema),
                None => format!("\n{doc}export type {name} = {};\n", self.annotation(schema)),
            };
            (name, text)
        };
        self.definitions.iter().filter(|(name, _)| *name != "Value").map(declare).collect()
    }

    fn interface(&self, name: &str, schema: &Json) -> String {
        let field = |(field, of): (&String, &Json)| {
            let is_required = schema["required"].as_array().is_some_and(|names| names.contains(&json!(field)));
            let (doc, mark) = (comment(of["description"].as_str(), "  "), if is_required { "" } else { "?" });
            format!("{doc}  {}{mark}: {};\n", field.to_lower_camel_case(), self.annotation(of))
        };
        match schema["properties"].as_object().into_iter().flatten().map(field).collect::<String>() {
            fields if fields.is_empty() => format!("\nexport type {name} = Record<string, never>;\n"),
            fields => {
                format!("\n{}export interface {name} {{\n{fields}}}\n", comment(schema["description"].as_str(), ""))
            }
        }
    }

    pub fn annotation(&self, schema: &Json) -> String {
        if let Some((name, referred)) = self.referred(schema) {
            return self.type_name(name, referred);
        }
        let kinds = schema["type"].as_array().cloned().unwrap_or_else(|| vec![schema["type"].clone()]);
        let parts: Vec<_> = match (schema["enum"].as_array(), schema.get("const"), alternatives(schema)) {
            (Some(texts), ..) => texts.iter().map(Json::to_string).collect(),
            (_, Some(text), _) => vec![text.to_string()],
            (.., []) => kinds.iter().map(|kind| self.plain_annotation(kind, schema)).collect(),
            (.., alternatives) => alternatives.iter().map(|one| self.annotation(one)).collect(),
        };
        parts.join(" | ")
    }

    fn plain_annotation(&self, kind: &Json, schema: &Json) -> String {
        let (list, mapping) =
            if self.are_results { ("Array<", "Record<string, ") } else { ("ReadonlyArray<", "Mapping<") };
        match kind.as_str() {
            Some("array") => format!("{list}{}>", self.annotation(&schema["items"])),
            Some("object") => format!("{mapping}{}>", self.annotation(&schema["additionalProperties"])),
            Some("integer") => "Integer".to_owned(),
            Some(same @ ("number" | "string" | "boolean" | "null")) => same.to_owned(),
            _ => "unknown".to_owned(),
        }
    }

    /// As `casing.ts` describes it.
    pub fn shape(&self, schema: &Json) -> Json {
        if let Some((name, referred)) = self.referred(schema) {
            // A value holds only users' keys, and may hold itself.
            return if name.ends_with("Value") { json!(0) } else { self.shape(referred) };
        }
        if let Some(fields) = schema["properties"].as_object() {
            return fields.iter().map(|(name, field)| (name, self.shape(field))).collect();
        }
        let has_names = |shape: &Json| *shape != 0;
        let inner = schema.get("items").or(schema.get("additionalProperties"));
        let inner = inner.map(|inner| self.shape(inner)).filter(has_names).map(|inner| json!([inner]));
        inner.or_else(|| alternatives(schema).iter().map(|one| self.shape(one)).find(has_names)).unwrap_or(json!(0))
    }
}
