//! The component's interface `tables`, and the list that joins it to the warehouse.

use heck::ToSnakeCase;
use txnstore::data_calls::{DataCall, Handle, Kind, Method};

use super::{HANDLES, methods_of, takes_table};
use crate::wit::{comment, identifier};

const TEMPLATE: &str = include_str!("../../../../bindings-wasm/component/tables.template.wit");

/// In WIT, and in Rust.
pub fn interface() -> (String, String) {
    let (mut wit, mut rust) = (TEMPLATE.to_owned(), String::new());
    for handle in HANDLES {
        let (name, mut functions) = (format!("{handle:?}").to_snake_case(), String::new());
        rust += &format!("    {name} {{\n");
        for (call, method) in methods_of(handle).filter(|(call, _)| call.notes.get("native").is_none()) {
            let result = if method.result == "Scan" { "tables::Scan" } else { "String" };
            rust += &format!("        {}({}) -> {result};\n", call.name, if takes_rows(call) { "data" } else { "" });
            functions += &function(call, method);
        }
        rust += "    }\n";
        wit = wit.replace(&format!("{{{name}}}"), &functions);
    }
    (wit, format!("data_calls! {{\n{rust}}}\n"))
}

fn takes_rows(call: &DataCall) -> bool {
    call.parameters().any(|parameter| parameter.kind == Kind::Rows)
}

fn function(call: &DataCall, method: &Method) -> String {
    let indent = if method.handle == Handle::Store { 4 } else { 8 };
    let help = method.notes.get("javascript").map_or_else(|| method.notes.doc(), str::to_owned);
    let mut doc = comment(&help.replace("[`", "`").replace("`]", "`"), indent);
    let names: Vec<_> = call.names_in_json(method.handle).into_iter().map(|name| format!("`{name}`")).collect();
    if !names.is_empty() {
        doc += &format!("{:indent$}///\n{}", "", comment(&format!("Arguments: {}.", names.join(", ")), indent));
    }
    let mut parameters = Vec::new();
    parameters.extend((method.handle == Handle::Store).then_some("store: borrow<store>"));
    parameters.extend(takes_table(method.handle).then_some("table: string"));
    parameters.extend(takes_rows(call).then_some("data: data"));
    parameters.push("arguments: option<string>");
    let (name, result) = (identifier(call.name), if method.result == "Scan" { "scan" } else { "string" });
    format!("\n{doc}{:indent$}{name}: func({}) -> result<{result}, error>;\n", "", parameters.join(", "))
}
