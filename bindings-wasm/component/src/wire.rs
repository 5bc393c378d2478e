//! WIT's plain types as the JSON that every host gives to the core and gets from it.

use serde_json::{Map, Value as Json};
use txnstore_core::{Error, ErrorKind, Result, quoted};

use crate::api;

pub trait IntoJson {
    fn into_json(self) -> Result<Json>;
}

pub trait FromJson: Sized {
    fn from_json(json: Json) -> Result<Self>;
}

/// Sets a field, or leaves it out if it is `none`.
pub fn put(object: &mut Map<String, Json>, key: &str, value: impl IntoJson) -> Result<()> {
    let value = value.into_json().map_err(|error| error.about(key))?;
    if !value.is_null() {
        object.insert(key.to_owned(), value);
    }
    Ok(())
}

pub fn take<T: FromJson>(object: &mut Json, key: &str) -> Result<T> {
    T::from_json(object.get_mut(key).map(Json::take).unwrap_or_default())
}

pub fn object(pairs: impl IntoIterator<Item = Result<(String, Json)>>) -> Result<Json> {
    let mut object = Map::new();
    for pair in pairs {
        let (key, value) = pair?;
        if object.contains_key(&key) {
            return Err(Error::invalid(format!("the key {} is given twice", quoted(&key))));
        }
        object.insert(key, value);
    }
    Ok(object.into())
}

pub fn unexpected(json: &Json) -> Error {
    Error::new(ErrorKind::Internal, format!("the result {} does not fit its WIT type", quoted(&json.to_string())))
}

macro_rules! scalars {
    ($($type:ty: $read:expr;)*) => {$(
        impl IntoJson for $type {
            fn into_json(self) -> Result<Json> {
                Ok(self.into())
            }
        }

        impl FromJson for $type {
            fn from_json(json: Json) -> Result<Self> {
                $read(&json).ok_or_else(|| unexpected(&json))
            }
        }
    )*};
}

scalars! {
    (): Json::as_null;
    bool: Json::as_bool;
    u32: |json: &Json| json.as_u64()?.try_into().ok();
    u64: Json::as_u64;
    i64: Json::as_i64;
    String: |json: &Json| json.as_str().map(str::to_owned);
}

impl IntoJson for f64 {
    fn into_json(self) -> Result<Json> {
        // JSON would make it null, which reads as left out.
        self.is_finite().then(|| self.into()).ok_or_else(|| Error::invalid(format!("{self} is not a finite number")))
    }
}

impl FromJson for f64 {
    fn from_json(json: Json) -> Result<Self> {
        json.as_f64().ok_or_else(|| unexpected(&json))
    }
}

impl<T: IntoJson> IntoJson for Option<T> {
    fn into_json(self) -> Result<Json> {
        self.map_or(Ok(Json::Null), T::into_json)
    }
}

impl<T: FromJson> FromJson for Option<T> {
    fn from_json(json: Json) -> Result<Self> {
        if json.is_null() { Ok(None) } else { T::from_json(json).map(Some) }
    }
}

impl<T: IntoJson> IntoJson for Vec<T> {
    fn into_json(self) -> Result<Json> {
        self.into_iter().map(T::into_json).collect()
    }
}

impl<T: FromJson> FromJson for Vec<T> {
    fn from_json(json: Json) -> Result<Self> {
        let Json::Array(items) = json else { return Err(unexpected(&json)) };
        items.into_iter().map(T::from_json).collect()
    }
}

impl<T: IntoJson> IntoJson for Vec<(String, T)> {
    fn into_json(self) -> Result<Json> {
        object(self.into_iter().map(|(key, value)| {
            let value = value.into_json().map_err(|error| error.about(quoted(&key)))?;
            Ok((key, value))
        }))
    }
}

impl<T: FromJson> FromJson for Vec<(String, T)> {
    fn from_json(json: Json) -> Result<Self> {
        let Json::Object(pairs) = json else { return Err(unexpected(&json)) };
        pairs.into_iter().map(|(key, value)| Ok((key, T::from_json(value)?))).collect()
    }
}

impl From<Error> for api::Error {
    fn from(error: Error) -> Self {
        let kind = serde_json::to_value(error.kind()).ok().and_then(|kind| FromJson::from_json(kind).ok());
        Self {
            kind: kind.unwrap_or(api::ErrorKind::Internal),
            message: error.message().to_owned(),
            retryable: error.retryable(),
            context: Json::Object(error.context().clone()).to_string(),
        }
    }
}
