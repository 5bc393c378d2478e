//! What the lists in `generated.rs` stand for.

/// Converts records and enums to and from the JSON of the core's types.
macro_rules! types {
    ($($keyword:ident $name:ident { $($member:ident = $text:literal,)* })*) => {
        use serde_json::{Map, Value as Json};
        use txnstore_core::Result;

        use crate::api::{self, *};
        use crate::wire::{FromJson, IntoJson, put, take, unexpected};

        $(types!(@$keyword $name $($member $text)*);)*
    };
    (@record $name:ident $($field:ident $key:literal)*) => {
        impl IntoJson for $name {
            fn into_json(self) -> Result<Json> {
                let mut object = Map::new();
                $(put(&mut object, $key, self.$field)?;)*
                Ok(object.into())
            }
        }

        impl FromJson for $name {
            fn from_json(mut json: Json) -> Result<Self> {
                Ok(Self { $($field: take(&mut json, $key)?,)* })
            }
        }
    };
    (@enum $name:ident $($case:ident $text:literal)*) => {
        impl IntoJson for $name {
            fn into_json(self) -> Result<Json> {
                Ok(match self { $(Self::$case => $text,)* }.into())
            }
        }

        impl FromJson for $name {
            fn from_json(json: Json) -> Result<Self> {
                match json.as_str() {
                    $(Some($text) => Ok(Self::$case),)*
                    _ => Err(unexpected(&json)),
                }
            }
        }
    };
}

/// The resource's functions.
macro_rules! operations {
    ($($name:ident($($argument:ident: $type:ty = $key:literal),*) $(with $options:ident)? -> $result:ty;)*) => {
        use crate::directory::Access;

        impl GuestStore for crate::store::Store {
            fn open(path: String) -> Result<Store, api::Error> {
                Ok(Store::new(Self::open(&path, Access::Write)?))
            }

            fn open_read_only(path: String) -> Result<Store, api::Error> {
                Ok(Store::new(Self::open(&path, Access::Read)?))
            }

            fn close(&self) {
                self.close();
            }

            fn call(&self, operation: String, json: String) -> Result<String, api::Error> {
                let arguments = txnstore_core::operations::json::parse(json.into());
                Ok(self.run(&operation, arguments.map_err(|error| error.about("the arguments"))?)?.to_string())
            }

            $(fn $name(&self $(, $argument: $type)* $(, options: Option<$options>)?) -> Result<$result, api::Error> {
                #[allow(unused_mut)]
                let mut arguments = Map::new();
                $(put(&mut arguments, $key, $argument)?;)*
                $(if let Some(Json::Object(options)) = options.map($options::into_json).transpose()? {
                    arguments.extend(options);
                })?
                Ok(FromJson::from_json(self.run(stringify!($name), arguments.into())?)?)
            })*
        }
    };
}
