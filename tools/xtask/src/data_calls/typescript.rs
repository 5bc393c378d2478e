//! The types of the methods of JavaScript's handles, and what `bindings-js/handle_methods.ts` makes them from.

use heck::{ToLowerCamelCase, ToUpperCamelCase};
use txnstore::data_calls::{DATA_CALLS, DataCall, Handle, Method, Notes, Parameter};

use super::{HANDLES, OF_OPERATIONS, is_nullable, methods_of, result_schema, result_types, spellings, takes_table};
use crate::typescript::{Types, comment};

const NOTICE: &str = "// Generated from the table of data calls by `make generate`. Do not edit.\n";

/// A field of [`OF_OPERATIONS`] has this type, which is declared there too.
const ITS_ALIAS: &str = "TxnId";

const SHARED_IMPORTS: &str = r#"
import type { Answers } from "../aggregate.js";
import * as by from "../conversions.js";
import type { Data, Values, Where } from "../data.js";
import type { DataCalls } from "../handle_methods.js";
import type { CallOptions, CommitOptions, ProgressOptions, SelectOptions } from "../options.js";
import type { Row } from "../rows.js";
import type { Scan } from "../scan.js";
import type { AsOf } from "../store.js";
import type { AnyRow, Changed, DataOf, Filtered, Naming, PartialDataOf, Picked, Picking, Read, ValuesOf, WhereOf } from "../typed.js";
import type { Integer, Mapping } from "../values.js";
import type { Commit, CompactionType, DataFileArgument, HeldBack, PartitionArgument, ReplaceArgument } from "./operations.js";
"#;

const NODE_IMPORTS: &str = r#"
import type { Values, Where } from "../../../bindings-js/data.js";
import type { DataCalls } from "../../../bindings-js/handle_methods.js";
import type { CallOptions, ProgressOptions } from "../../../bindings-js/options.js";
import type { AnyRow, Filtered } from "../../../bindings-js/typed.js";
import type { Integer } from "../../../bindings-js/values.js";
import * as by from "../conversions.js";
"#;

pub fn files() -> [(&'static str, String); 2] {
    [
        ("bindings-js/generated/data_calls.ts", [NOTICE, SHARED_IMPORTS, &module(true)].concat()),
        ("bindings-node/js/generated/data_calls.ts", [NOTICE, NODE_IMPORTS, &module(false)].concat()),
    ]
}

/// For the calls that both packages have, or for those that only Node's has.
fn module(shared: bool) -> String {
    let is_here = |call: &DataCall| call.is_in_browser() == shared;
    let results = Types { definitions: result_types(DATA_CALLS.iter()), are_results: true };
    let of_shared = result_types(DATA_CALLS.iter().filter(|call| call.is_in_browser()));
    let is_own = |name: &str| of_shared.contains_key(name) == shared && ![OF_OPERATIONS, ITS_ALIAS].contains(&name);
    let own_results = results.declarations().into_iter().filter(|(name, _)| is_own(name));
    let mut types: String = own_results.map(|(_, text)| text).collect();
    types.extend(DATA_CALLS.iter().filter(|call| is_here(call)).map(|call| options(call).declaration));

    let mut recipes = String::new();
    for handle in HANDLES.into_iter().filter(|handle| methods_of(*handle).any(|(call, _)| is_here(call))) {
        // A transaction has a snapshot's methods, and says again only those whose help differs.
        let has_own_help = |method: &Method| method.notes.get("javascript_in_transaction").is_some();
        let reads =
            methods_of(Handle::Snapshot).filter(|(_, method)| handle == Handle::Transaction && has_own_help(method));
        let file = match format!("{handle:?}").to_lowercase() {
            name if shared => name,
            _ if handle == Handle::Store => "handles".to_owned(),
            name => format!("../../bindings-js/{name}"),
        };
        let generics = if handle == Handle::Table { "<T = AnyRow>" } else { "" };
        types += &format!("\ndeclare module \"../{file}.js\" {{\n  interface {handle:?}{generics} {{\n");
        recipes += &format!("  {handle:?}: {{\n");
        for (call, method) in reads.chain(methods_of(handle)).filter(|(call, _)| is_here(call)) {
            let inherited = method.notes.get("javascript_in_transaction").filter(|_| method.handle != handle);
            types += &inherited.map_or_else(|| doc(&method.notes, "    "), |text| comment(Some(text), "    "));
            types += &signature(call, method, &results);
            recipes += &recipe(call, method, &results);
        }
        types += "  }\n}\n";
        recipes += "  },\n";
    }
    let table = if shared { "dataCalls" } else { "nodeDataCalls" };
    // The form that was released.
    let types = types.replace("Array<string>", "string[]");
    format!("{types}\n/** @internal */\nexport const {table} = {{\n{recipes}}} satisfies Record<string, DataCalls>;\n")
}

fn doc(notes: &Notes, indent: &str) -> String {
    let text = notes.get("javascript").map_or_else(|| notes.doc(), str::to_owned);
    comment(Some(text.as_str()).filter(|text| !text.is_empty()), indent)
}

fn is_optional(parameter: &Parameter) -> bool {
    is_nullable(parameter) || !parameter.default.is_empty()
}

fn declaration(parameter: &Parameter) -> String {
    let [_, typescript] = spellings(parameter);
    let annotation = parameter.notes.get("typescript").unwrap_or(typescript.annotation);
    format!("{}{}: {annotation}", parameter.name().to_lower_camel_case(), if is_optional(parameter) { "?" } else { "" })
}

/// The type of a call's last argument. Its name is empty if there is none, and its declaration if it needs none.
struct Options {
    name: String,
    declaration: String,
}

fn options(call: &DataCall) -> Options {
    if let Some(name) = call.notes.get("options") {
        return Options { name: name.to_owned(), declaration: String::new() };
    }
    let extended = call.notes.get("extends").map(|name| DataCall::find(name).expect("`extends` names a data call"));
    let is_inherited = |name| extended.is_some_and(|base| base.named().iter().any(|its| its.name() == name));
    let mut bases: Vec<_> = extended.iter().map(|base| options(base).name).collect();
    let mut fields = String::new();
    for parameter in call.named().iter().filter(|parameter| !is_inherited(parameter.name())) {
        match (parameter.name(), parameter.type_name) {
            ("partitions", "Option<Partitions>") => bases.push("SelectOptions".to_owned()),
            ("progress", _) => bases.push("ProgressOptions".to_owned()),
            _ => fields += &format!("{}  {};\n", doc(&parameter.notes, "  "), declaration(parameter)),
        }
    }
    let base = if bases.is_empty() { "CallOptions".to_owned() } else { bases.join(", ") };
    if fields.is_empty() && bases.len() < 2 {
        return Options { name: base, declaration: String::new() };
    }
    let name = format!("{}Options", call.name.to_upper_camel_case());
    Options { declaration: format!("\nexport interface {name} extends {base} {{\n{fields}}}\n"), name }
}

fn signature(call: &DataCall, method: &Method, results: &Types) -> String {
    let mut parts: Vec<_> = takes_table(method.handle).then(|| "table: string".to_owned()).into_iter().collect();
    let needs_options = !call.named().iter().all(is_optional);
    // No optional parameter can come before one that is needed.
    let by_place = |parameter| declaration(parameter).replacen("?:", if needs_options { ":" } else { "?:" }, 1);
    let is_typed = method.handle == Handle::Table;
    for parameter in call.positional() {
        let text = by_place(parameter);
        parts.push(if is_typed { of_row_type(text, parameter) } else { text });
    }
    let Options { name, .. } = options(call);
    let name = if method.commits() { format!("{name} & CommitOptions").replace("CallOptions & ", "") } else { name };
    let takes = |option: &str| is_typed && call.named().iter().any(|parameter| parameter.name() == option);
    let name = if takes("where") { format!("Filtered<{name}, T>") } else { name };
    let picks_columns = takes("columns") && method.result == "Scan";
    let mut picking = parts.clone();
    if !name.is_empty() {
        let name = if picks_columns { format!("{name} & Naming<T, R>") } else { name.clone() };
        parts.push(format!("options{}: {name}", if needs_options { "" } else { "?" }));
    }
    let (generics, returns) = match method.result {
        "Scan" if is_typed && call.name == "changes" => ("<R = Changed<Read<T>>>", "Scan<R>".to_owned()),
        "Scan" if is_typed => ("<R = Read<T>>", "Scan<R>".to_owned()),
        "Scan" => ("<R = Row>", "Scan<R>".to_owned()),
        "Aggregates" => ("<const Expression extends string>", "Promise<Answers<Expression>>".to_owned()),
        "Commit" => ("", "Promise<Commit>".to_owned()),
        "()" => ("", "Promise<void>".to_owned()),
        _ => ("", format!("Promise<{}>", results.annotation(&result_schema(method)))),
    };
    let declared = |parts: &[String]| {
        format!("    {}{generics}({}): {returns};\n", call.name.to_lower_camel_case(), parts.join(", "))
    };
    let mut signatures = declared(&parts);
    if picks_columns {
        picking.push(format!("options: {name} & Picking<T, K>"));
        let row = if call.name == "changes" { "Changed<Picked<T, K>>" } else { "Picked<T, K>" };
        let picking = format!("{}<const K extends string>({}): Scan<{row}>", call.name, picking.join(", "));
        signatures = format!("    {picking};\n{}{signatures}", doc(&method.notes, "    "));
    }
    if takes_tag(call) {
        parts.truncate(takes_table(method.handle).into());
        parts.push(format!("options: {name} & {{ tag: string }}"));
        signatures += &format!("    /** The same, at a tag. */\n{}", declared(&parts));
    }
    signatures
}

/// A parameter's declaration on a table whose rows are of the type `T`.
fn of_row_type(declaration: String, parameter: &Parameter) -> String {
    match parameter.type_name {
        "Data" | "KeyedData" => declaration.replace(": Data", ": DataOf<T>"),
        "Changes" => declaration.replace(": Data", ": PartialDataOf<T>"),
        "FilterOrKeys" => declaration.replace(": Where | Data", ": WhereOf<T> | PartialDataOf<T>"),
        _ => declaration.replace(": Values", ": ValuesOf<T>"),
    }
}

/// A tag stands for the moment that is otherwise given by place, so the options may then take that place.
fn takes_tag(call: &DataCall) -> bool {
    call.named().iter().any(|parameter| parameter.name() == "tag")
}

/// As `DataCall` in `handle_methods.ts`.
fn recipe(call: &DataCall, method: &Method, results: &Types) -> String {
    let conversion = |parameter: &Parameter| {
        let [_, typescript] = spellings(parameter);
        format!(" {}: by.{},", parameter.name().to_lower_camel_case(), typescript.conversion.unwrap_or("plain"))
    };
    let table = if takes_table(method.handle) { " table: by.plain," } else { "" };
    let positional: String = call.positional().iter().map(conversion).collect();
    let mut named: String = call.named().iter().map(conversion).collect();
    named += if method.commits() { " label: by.plain, timeoutMs: by.milliseconds," } else { "" };
    let named = if options(call).name.is_empty() { String::new() } else { format!(", named: {{{named} }}") };
    let shape = results.shape(&result_schema(method));
    let send = match (method.handle, method.result) {
        (_, "Scan") => "scanning".to_owned(),
        (_, "Aggregates") => "answering".to_owned(),
        (_, "Commit") => "committing".to_owned(),
        (Handle::Transaction, _) => format!("writing({shape})"),
        _ => format!("asking({shape})"),
    };
    let name = call.name.to_lower_camel_case();
    format!("    {name}: {{ send: by.{send}, positional: {{{table}{positional} }}{named} }},\n")
}
