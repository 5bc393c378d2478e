//! A position in a caller's SQL, for errors.

use std::fmt::Display;
use std::sync::Arc;

use txnstore_core::Error;

#[derive(Clone)]
pub(crate) struct Place {
    source: Arc<Source>,
    /// In bytes.
    offset: usize,
}

struct Source {
    argument: String,
    text: String,
}

impl Place {
    /// The start of the text that was given for an argument.
    pub fn start(argument: &str, text: &str) -> Self {
        Self { source: Arc::new(Source { argument: argument.to_owned(), text: text.to_owned() }), offset: 0 }
    }

    pub fn at(&self, offset: usize) -> Self {
        Self { source: self.source.clone(), offset }
    }

    pub fn error(&self, message: impl Display) -> Error {
        self.locate(Error::invalid(message.to_string()))
    }

    /// Characters and lines count from 1. An error that has its position keeps it.
    pub fn locate(&self, error: Error) -> Error {
        if error.context().contains_key("position") {
            return error;
        }
        let Source { argument, text } = &*self.source;
        let before = &text[..self.offset];
        let character = 1 + before.rsplit('\n').next().unwrap_or_default().chars().count();
        let line =
            if text.contains('\n') { format!("line {}, ", 1 + before.matches('\n').count()) } else { String::new() };
        error.about(format!("{argument}, at {line}character {character}")).with("position", 1 + before.chars().count())
    }
}
