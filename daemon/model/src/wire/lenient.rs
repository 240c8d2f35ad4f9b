//! Field types for reading a provider's frames. They borrow from the frame, and read a value of an unexpected type as
//! empty, because servers disagree about the types of fields that an answer does not need.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

/// A string, or the digits of an integer.
#[derive(Default)]
pub(super) struct Text<'a>(Cow<'a, str>);

/// A string or a list. A single object is read as a list of one.
pub(super) struct TextOrList<'a, T> {
    pub text: Text<'a>,
    pub list: Vec<T>,
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<T> Default for TextOrList<'_, T> {
    fn default() -> Self {
        Self { text: Text::default(), list: Vec::new() }
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(TextOrList::<IgnoredAny>::deserialize(deserializer)?.text)
    }
}

impl<'de: 'a, 'a, T: Deserialize<'de>> Deserialize<'de> for TextOrList<'a, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue(PhantomData))
    }
}

struct AnyValue<'a, T>(PhantomData<TextOrList<'a, T>>);

impl<'de: 'a, 'a, T: Deserialize<'de>> Visitor<'de> for AnyValue<'a, T> {
    type Value = TextOrList<'a, T>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any JSON value")
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(TextOrList { text: Text(text.into()), list: Vec::new() })
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(TextOrList { text: Text(text.to_owned().into()), list: Vec::new() })
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
        Ok(TextOrList { text: Text(number.to_string().into()), list: Vec::new() })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        Ok(TextOrList { text: Text::default(), list: Vec::deserialize(SeqAccessDeserializer::new(items))? })
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Self::Value, A::Error> {
        Ok(TextOrList { text: Text::default(), list: vec![T::deserialize(MapAccessDeserializer::new(fields))?] })
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(TextOrList::default())
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self::Value, E> {
        Ok(TextOrList::default())
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self::Value, E> {
        Ok(TextOrList::default())
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self::Value, E> {
        Ok(TextOrList::default())
    }
}
