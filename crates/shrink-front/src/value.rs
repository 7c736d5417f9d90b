//! The fields of a result, in a shape that suits both JSON and arrays.

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use shrink::Linear;

use crate::Names;

pub(crate) type Fields<'a> = Vec<(&'static str, Value<'a>)>;

/// One field of an [`Outcome`](crate::Outcome). Coefficients stay sparse until they are serialised.
#[derive(Clone, Debug)]
pub enum Value<'a> {
    /// No value.
    Null,
    /// Yes or no.
    Bool(bool),
    /// A whole number.
    Count(usize),
    /// A number.
    Number(f64),
    /// A word or a sentence.
    Text(Cow<'a, str>),
    /// Numbers, with NaN for any that has no value.
    Numbers(Cow<'a, [f64]>),
    /// Whole numbers.
    Counts(Vec<usize>),
    /// Yes or no for each.
    Bools(Vec<bool>),
    /// The [names](Names::feature) of so many predictors.
    Features(&'a Names, usize),
    /// Any other list.
    List(Vec<Value<'a>>),
    /// Fields of their own.
    Object(Vec<(&'static str, Value<'a>)>),
    /// A model's coefficients: a list, or a list for each of several classes or responses.
    Model(&'a Linear),
    /// The coefficients of each model.
    Models(Vec<&'a Linear>),
}

impl<'a> Value<'a> {
    pub(crate) fn numbers(numbers: impl IntoIterator<Item = impl Into<Option<f64>>>) -> Self {
        Self::Numbers(numbers.into_iter().map(|number| number.into().unwrap_or(f64::NAN)).collect())
    }

    pub(crate) fn list(values: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::List(values.into_iter().map(Into::into).collect())
    }

    /// A number, or one for each of several classes or responses.
    pub(crate) fn intercept(model: &Linear) -> Self {
        if model.outputs() == 1 {
            model.intercept().into()
        } else {
            Self::numbers(model.intercepts().to_vec())
        }
    }

    pub(crate) fn intercepts(models: &[&Linear]) -> Self {
        match models.first().map_or(1, |model| model.outputs()) {
            1 => Self::numbers(models.iter().map(|model| model.intercept())),
            _ => Self::list(models.iter().map(|model| Self::intercept(model))),
        }
    }
}

macro_rules! from {
    ($($type:ty => $variant:ident,)*) => {$(
        impl<'a> From<$type> for Value<'a> {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

from! {
    bool => Bool,
    usize => Count,
    f64 => Number,
    &'a str => Text,
    String => Text,
    Cow<'a, str> => Text,
    &'a Vec<f64> => Numbers,
    Vec<f64> => Numbers,
    Fields<'a> => Object,
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// A list of fields from `key: value` pairs.
macro_rules! fields {
    ($($key:ident: $value:expr),* $(,)?) => {
        vec![$((stringify!($key), $crate::Value::from($value))),*]
    };
}
pub(crate) use fields;

/// One model is made dense at a time, since a wide path fits in memory only while it is sparse.
impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => out.serialize_none(),
            Self::Bool(value) => value.serialize(out),
            Self::Count(value) => value.serialize(out),
            Self::Number(value) => value.serialize(out),
            Self::Text(value) => value.serialize(out),
            Self::Numbers(values) => values.serialize(out),
            Self::Counts(values) => values.serialize(out),
            Self::Bools(values) => values.serialize(out),
            Self::Features(names, count) => out.collect_seq((0..*count).map(|column| names.feature(column))),
            Self::List(values) => values.serialize(out),
            Self::Object(fields) => out.collect_map(fields.iter().map(|(key, value)| (key, value))),
            Self::Model(model) if model.outputs() == 1 => model.coefficients().serialize(out),
            Self::Model(model) => out.collect_seq(model.coefficients().chunks(model.predictors())),
            Self::Models(models) => out.collect_seq(models.iter().copied().map(Value::Model)),
        }
    }
}
