//! The typed methods of the handles, from the table of data calls.

mod python;
mod typescript;
pub mod wit;

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value as Json};
use txnstore::data_calls::{DATA_CALLS, DataCall, Handle, Method, Parameter};

const HANDLES: [Handle; 4] = [Handle::Store, Handle::Table, Handle::Snapshot, Handle::Transaction];

/// The one type in a result that is declared with the operations.
const OF_OPERATIONS: &str = "HeldBack";

/// A host's type for a parameter, and the function that prepares a value of it, if it needs one.
#[derive(Clone, Copy)]
struct Spelling {
    annotation: &'static str,
    conversion: Option<&'static str>,
}

/// For each type that a parameter may have, its spelling in Python and in TypeScript.
fn spellings(parameter: &Parameter) -> [Spelling; 2] {
    let plain = |annotation| Spelling { annotation, conversion: None };
    let converted = |annotation, conversion| Spelling { annotation, conversion: Some(conversion) };
    let inner = parameter.type_name.strip_prefix("Option<").and_then(|rest| rest.strip_suffix('>'));
    match inner.unwrap_or(parameter.type_name) {
        "bool" => [plain("bool"), plain("boolean")],
        "u64" => [plain("int"), plain("Integer")],
        "AsOf" => [plain("AsOf"), plain("AsOf")],
        "CompactionType" => [plain(r#"Literal["major", "minor"]"#), plain("CompactionType")],
        "Partition" => [plain("Partition"), plain("PartitionArgument")],
        "Partitions" => [plain("Partitions"), plain("PartitionsArgument")],
        "Replace" => [plain("Replace"), plain("ReplaceArgument")],
        "Data" => [converted("Data", "source_of"), converted("Data", "rows")],
        "KeyedData" | "Changes" => [converted("Data", "source_of"), converted("Data", "keyedRows")],
        "Fallback" => [converted(r#"Literal["scan"]"#, "checked_fallback"), converted(r#""scan""#, "fallback")],
        "Filter" | "AnyFilter" => [plain("Where"), converted("Where", "filter")],
        "FilterOrKeys" => [converted("Where | Data", "filter_or_source"), converted("Where | Data", "filterOrKeys")],
        "Values" => [plain("Mapping[str, Any]"), converted("Values", "values")],
        "Expressions" => [plain("Mapping[str, str]"), plain("Mapping<string>")],
        "Types" => [converted("Types", "types_of"), plain("Mapping<string>")],
        "NewNames" => [plain("Mapping[str, str]"), plain("Mapping<string>")],
        "Properties" => [plain("Mapping[str, str | None]"), plain("Mapping<string | null>")],
        "ColumnsToUpdate" => {
            [plain("bool | Sequence[str] | Mapping[str, str]"), plain("boolean | readonly string[] | Mapping<string>")]
        }
        "String" => [plain("str"), plain("string")],
        "Listener" => [converted("Callable[[Progress], object]", "reporter"), converted("never", "progress")],
        "Names" => [converted("Iterable[str]", "listed"), converted("string | readonly string[]", "names")],
        "PathBuf" => [plain("str | os.PathLike[str]"), converted("string | URL", "path")],
        "Vec<DataFile>" => [plain("Iterable[Mapping[str, Any]]"), converted("readonly DataFileArgument[]", "files")],
        other => panic!("say in {} how the hosts spell the type {other}", file!()),
    }
}

pub fn files() -> Vec<(&'static str, String)> {
    python::files().into_iter().chain(typescript::files()).collect()
}

fn is_nullable(parameter: &Parameter) -> bool {
    parameter.type_name.starts_with("Option<") || ["Listener", "AnyFilter", "Values"].contains(&parameter.type_name)
}

fn takes_table(handle: Handle) -> bool {
    matches!(handle, Handle::Snapshot | Handle::Transaction)
}

fn methods_of(handle: Handle) -> impl Iterator<Item = (&'static DataCall, &'static Method)> {
    DATA_CALLS.iter().filter_map(move |call| Some((call, call.method(handle)?)))
}

/// The schema of a method's result; null if it is not JSON.
fn result_schema(method: &Method) -> Json {
    let mut generator = SchemaSettings::default().for_serialize().into_generator();
    (method.schema)(&mut generator).map(Json::from).unwrap_or_default()
}

/// The named types of these calls' results, but for the commit, which each host has already.
fn result_types<'a>(calls: impl Iterator<Item = &'a DataCall>) -> Map<String, Json> {
    let mut generator = SchemaSettings::default().for_serialize().into_generator();
    for method in calls.flat_map(|call| call.methods).filter(|method| method.result != "Commit") {
        (method.schema)(&mut generator);
    }
    generator.take_definitions(true)
}
