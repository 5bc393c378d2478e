//! A base class for each of Python's handles, blocking and awaited.

use txnstore::data_calls::{DATA_CALLS, DataCall, Handle, Method, Parameter};

use super::{HANDLES, OF_OPERATIONS, is_nullable, methods_of, result_schema, result_types, spellings, takes_table};
use crate::python::{Types, markup};

const NOTICE: &str = r#""""Generated from the table of data calls by `make generate`. Do not edit."""
"#;

const IMPORTS: &str = "
# ruff: noqa: E501
# fmt: off
from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

from . import _native as native
from ._arrow import filter_or_source, source_of, types_of
from ._results import Commit, Progress, Record, reporter
from ._scan import Scan
from ._types import AsOf, Data, Partition, Partitions, Replace, Types, Where, checked_fallback, listed
";

const AWAITED_IMPORTS: &str = "
from .. import _data_calls as blocking
from ._scan import Scan
from ._wrapping import awaited, giving, writing
";

pub fn files() -> [(&'static str, String); 2] {
    let results = Types { definitions: result_types(DATA_CALLS.iter()), are_results: true };
    let import = format!("from .operations import {OF_OPERATIONS}\n");
    let mut blocking = [NOTICE, IMPORTS, &import, &results.classes(|name| name != OF_OPERATIONS)].concat();
    let mut awaited = [NOTICE, AWAITED_IMPORTS].concat();
    for handle in HANDLES {
        blocking += &format!("\n\nclass {handle:?}:\n    {}: native.{handle:?}\n", native_attribute(handle));
        awaited += &format!("\n\nclass {handle:?}:\n");
        for (call, method) in methods_of(handle) {
            let (signature, doc) = (signature(call, method), docstring(call, method));
            let (returns, body) = body(call, method, &results);
            blocking += &format!("\n    def {}({signature}) -> {returns}:\n{doc}        {body}\n", call.name);
            let wrapper = match (handle, method.result) {
                (_, "Scan") => "giving(Scan, ",
                (Handle::Transaction, _) => "writing(",
                _ => "awaited(",
            };
            awaited += &format!("    {0} = {wrapper}blocking.{handle:?}.{0})\n", call.name);
        }
    }
    [
        ("bindings-python/python/txnstore/_data_calls.py", blocking),
        ("bindings-python/python/txnstore/aio/_data_calls.py", awaited),
    ]
}

/// A transaction is also a snapshot, and has one of each.
fn native_attribute(handle: Handle) -> &'static str {
    if handle == Handle::Transaction { "_txn" } else { "_native" }
}

fn signature(call: &DataCall, method: &Method) -> String {
    let mut parts = vec![if takes_table(method.handle) { "self, table: str" } else { "self" }.to_owned()];
    let (by_place, by_name): (Vec<_>, Vec<_>) =
        call.named().iter().partition(|its| its.notes.get("python") == Some("by place"));
    parts.extend(call.positional().iter().chain(by_place).map(declaration));
    let mut named = Vec::from_iter(by_name.into_iter().map(declaration));
    named.extend(method.commits().then(|| "label: str | None = None, timeout: float | None = None".to_owned()));
    parts.extend(named.first().map(|_| "*".to_owned()));
    [parts, named].concat().join(", ")
}

fn declaration(parameter: &Parameter) -> String {
    let default = match parameter.default {
        "" if is_nullable(parameter) => " | None = None",
        "" => "",
        "false" => " = False",
        "true" => " = True",
        other => &format!(" = {other}"),
    };
    let [python, _] = spellings(parameter);
    format!("{}: {}{default}", parameter.name(), python.annotation)
}

/// Only a call's first method explains the arguments. The others refer to it.
fn docstring(call: &DataCall, method: &Method) -> String {
    let mut arguments = String::new();
    for parameter in call.parameters().filter(|_| method.handle == call.methods[0].handle) {
        if parameter.notes.get("doc").is_some() {
            arguments += &format!("\n    {}: {}", parameter.name(), parameter.notes.doc().replace('\n', "\n        "));
        }
    }
    if method.commits() {
        arguments += "\n    label: Shown with its locks, and kept with its commit.";
        arguments += "\n    timeout: Seconds to wait for each lock; by default the store's `lock_timeout_ms`.";
    }
    let mut text = method.notes.doc();
    if !arguments.is_empty() {
        text += &format!("\n\nArgs:{arguments}");
    }
    if let Some(raises) = method.notes.get("raises") {
        text += &format!("\n\nRaises:\n    {raises}");
    }
    let end = if text.contains('\n') { "\n" } else { "" };
    let text = format!("\"\"\"{}{end}\"\"\"", markup(&text));
    text.lines().map(|line| format!("        {line}").trim_end().to_owned() + "\n").collect()
}

/// The result's annotation, and the statements that give it.
fn body(call: &DataCall, method: &Method, results: &Types) -> (String, String) {
    let prepared = |parameter: &Parameter| match spellings(parameter)[0].conversion {
        Some(function) => format!("{function}({})", parameter.name()),
        None => parameter.name().to_owned(),
    };
    let given = call
        .parameters()
        .map(prepared)
        .chain(method.commits().then(|| "label, timeout".to_owned()))
        .collect::<Vec<_>>()
        .join(", ");
    let (native, table) = (native_attribute(method.handle), if takes_table(method.handle) { "table, " } else { "" });
    let run = format!("self.{native}.data_call(\"{}\", {table}[{given}])", call.name);
    match method.result {
        "Commit" => ("Commit".to_owned(), format!("return Commit(**{run})")),
        "Scan" => ("Scan".to_owned(), format!("return Scan({run})")),
        "Aggregates" => ("dict[str, Any]".to_owned(), format!("return dict({run})")),
        _ => results.returning(&result_schema(method), run),
    }
}
