//! Turns the table of operations into requests, responses, dispatch, typed methods and schemas.

mod reading;
mod text;

use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

pub(super) use self::reading::Source;
pub use self::reading::from_json;
pub use self::text::JsonText;
use crate::error::{Error, ErrorKind, Result};

/// An operation as code generators see it.
pub struct Description {
    pub name: &'static str,
    pub doc: &'static str,
    pub writes: bool,
    pub arguments: Schema,
    pub result: Schema,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NoArguments {}

pub(super) fn to_json(value: &impl Serialize) -> Result<Json> {
    serde_json::to_value(value).map_err(|cause| Error::new(ErrorKind::Internal, cause.to_string()))
}

macro_rules! operations {
    (@writes read) => { false };
    (@writes write) => { true };
    (@read read $rule:expr) => { $rule };
    (@read write $rule:expr) => { Err(Error::new(ErrorKind::Internal, "a write was sent down the path for reads")) };
    (@type) => { define::NoArguments };
    (@type $type:ty) => { $type };
    (@arguments) => { define::NoArguments {} };
    (@arguments $args:ident) => { $args };

    ($($(#[doc = $doc:literal])+ $mode:ident $name:ident($($args:ident: $type:ty)?) -> $result:ty = $rule:path,
        needs $($check:ident($($checked:expr),*)) and +;)*) => {
        /// An operation with its arguments.
        #[derive(Clone, Debug)]
        #[allow(non_camel_case_types)]
        #[non_exhaustive]
        #[doc(hidden)]
        pub enum Request {
            $($(#[doc = $doc])+ $name($($type)?),)*
        }

        /// What an operation answered.
        #[derive(Clone, Debug)]
        #[allow(non_camel_case_types)]
        #[non_exhaustive]
        #[doc(hidden)]
        pub enum Response {
            $($name($result),)*
        }

        const NAMES: &[&str] = &[$(stringify!($name),)*];

        impl Request {
            /// The request of this name, from a JSON object of its arguments.
            pub fn from_json(name: &str, arguments: Json) -> Result<Self> {
                Self::read(name, arguments)
            }

            fn read(name: &str, arguments: impl define::Source) -> Result<Self> {
                match name {
                    $(stringify!($name) => {
                        let _parsed: operations!(@type $($type)?) = arguments.read().map_err(|error| error.about(name))?;
                        $(let $args = _parsed;)?
                        Ok(Self::$name($($args)?))
                    })*
                    _ => Err(unknown_operation(name)),
                }
            }

            /// The operation's name.
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$name(..) => stringify!($name),)*
                }
            }

            /// The arguments, as a JSON object.
            pub fn arguments(&self) -> Result<Json> {
                define::to_json(self)
            }

            /// Whether the operation can change the store.
            pub fn writes(&self) -> bool {
                match self {
                    $(Self::$name(..) => operations!(@writes $mode),)*
                }
            }

            #[allow(unused_variables)]
            pub(crate) fn authorize(&self, db: &Db) -> Result<()> {
                if db.acting_as.is_some() {
                    match self {
                        $(Self::$name($($args)?) => { $(access::checks::$check(db $(, $checked)*)?;)+ })*
                    }
                }
                Ok(())
            }

            pub(crate) fn apply(self, db: &mut Db) -> Result<Response> {
                self.authorize(db)?;
                let response = match self {
                    $(Self::$name($($args)?) => $rule(db $(, $args)?).map(Response::$name),)*
                }?;
                access::sizes::account(db)?;
                Ok(response)
            }

            #[allow(unused_variables)]
            pub(crate) fn answer(self, db: &Db) -> Result<Response> {
                self.authorize(db)?;
                match self {
                    $(Self::$name($($args)?) => operations!(@read $mode $rule(db $(, $args)?).map(Response::$name)),)*
                }
            }
        }

        /// As its arguments alone.
        impl serde::Serialize for Request {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match self {
                    $(Self::$name($($args)?) => serde::Serialize::serialize(&operations!(@arguments $($args)?), serializer),)*
                }
            }
        }

        impl Response {
            /// The response of the operation of this name, from its JSON.
            pub fn from_json(name: &str, result: Json) -> Result<Self> {
                Self::read(name, result)
            }

            fn read(name: &str, result: impl define::Source) -> Result<Self> {
                match name {
                    $(stringify!($name) => result.read().map(Self::$name),)*
                    _ => Err(unknown_operation(name)),
                }
            }

            /// The result, as JSON.
            pub fn to_json(&self) -> Result<Json> {
                define::to_json(self)
            }
        }

        /// As its result alone.
        impl serde::Serialize for Response {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match self {
                    $(Self::$name(result) => result.serialize(serializer),)*
                }
            }
        }

        impl Ops {
            $($(#[doc = $doc])+
            pub fn $name(&self $(, $args: $type)?) -> Result<$result> {
                match self.send(Request::$name($($args)?))? {
                    Response::$name(result) => Ok(result),
                    _ => Err(Error::new(ErrorKind::Internal, "the answer belongs to another operation")),
                }
            })*
        }

        /// The operations, for code that may have to wait for its answers. A host links only those that it uses.
        #[doc(hidden)]
        #[expect(async_fn_in_trait, reason = "a future stays on the thread that made it")]
        pub trait AsyncOps {
            /// Sends the operation of this name. A host that can block calls its `method`.
            async fn ask<A: serde::Serialize, R: serde::de::DeserializeOwned>(
                &self,
                name: &'static str,
                arguments: A,
                method: fn(&Ops, A) -> Result<R>,
            ) -> Result<R>;

            $(async fn $name(&self $(, $args: $type)?) -> Result<$result> {
                let method = |ops: &Ops, _given: operations!(@type $($type)?)| {
                    $(let $args = _given;)?
                    ops.$name($($args)?)
                };
                self.ask(stringify!($name), operations!(@arguments $($args)?), method).await
            })*
        }

        /// Every operation. The generators collect the types that arguments and results refer to.
        #[doc(hidden)]
        pub fn describe(arguments: &mut SchemaGenerator, results: &mut SchemaGenerator) -> Vec<Description> {
            vec![$(Description {
                name: stringify!($name),
                doc: concat!($($doc, "\n"),+),
                writes: operations!(@writes $mode),
                arguments: <operations!(@type $($type)?)>::json_schema(arguments),
                result: results.subschema_for::<$result>(),
            },)*]
        }
    };
}

pub(super) use operations;
