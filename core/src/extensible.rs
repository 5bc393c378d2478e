//! How the public types leave room for later releases.

/// The type of a hidden field in each struct that programs fill in. Ending the struct with
/// `..Default::default()` sets it, and keeps the program compiling when a release adds a field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extensible(());

/// Declares the arguments of operations. An unknown one is refused, and Rust's callers must leave room for more.
macro_rules! arguments {
    ($($(#[$attribute:meta])* pub struct $name:ident { $($fields:tt)* })*) => {$(
        #[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        $(#[$attribute])*
        pub struct $name {
            $($fields)*
            #[doc(hidden)]
            #[serde(skip)]
            pub _extensible: $crate::extensible::Extensible,
        }
    )*};
}

/// Declares the results of operations, which may gain fields.
macro_rules! results {
    ($($result:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[non_exhaustive]
        $result
    )*};
}

/// Declares lists of words, which may grow.
macro_rules! words {
    ($($list:item)*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        $list
    )*};
}

pub(crate) use {arguments, results, words};
