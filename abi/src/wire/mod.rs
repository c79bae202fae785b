//! The forms in which an object file stores what relvt knows about it, one module for each version.
//!
//! Users keep object files, so a released version never changes. Its types are its own, and nothing
//! outside this folder sees them. Every field that can keep a class standard is required, and an
//! unknown field is an error, so a reader cannot mistake silence for permission.
//!
//! | What | Where in the object | Encoding |
//! | --- | --- | --- |
//! | A [`Unit`], then each [`Class`] | Named metadata | JSON |
//! | A [`Label`] | On each vtable | JSON |
//! | A [`Fragment`], for ThinLTO | A constant that is never emitted | JSON in version 1, then postcard |

mod v1;
mod v2;

use crate::facts::{Class, Label, Unit};
use crate::fragment::Fragment;
use rustc_hash::FxHashMap;
use serde::Deserialize;

pub const VERSION: u32 = 3;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("a relvt that writes facts in format {0}")]
    Version(u32),
    #[error("facts that this relvt cannot read ({0})")]
    Damaged(String),
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

/// The fields that every version has.
#[derive(Default, Deserialize)]
struct Heading {
    format: u32,
    #[serde(default)]
    source: String,
}

pub fn encode_unit(unit: &Unit) -> String {
    to_json(&v2::Unit::from(unit))
}

pub fn decode_unit(text: &str) -> Result<Unit, Error> {
    match serde_json::from_str::<Heading>(text)?.format {
        1 => Ok(serde_json::from_str::<v1::Unit>(text)?.into()),
        2 | VERSION => Ok(serde_json::from_str::<v2::Unit>(text)?.into()),
        other => Err(Error::Version(other)),
    }
}

/// A unit that keeps the whole link standard, to stand for one that cannot be decoded.
pub fn unreadable_unit(text: &str, error: &Error) -> Unit {
    let Heading { source, .. } = serde_json::from_str(text).unwrap_or_default();
    Unit { source, unsupported: Some(error.to_string()), ..Unit::default() }
}

pub fn encode_class(class: &Class) -> String {
    to_json(&v1::Class::from(class))
}

pub fn decode_class(text: &str) -> Result<Class, Error> {
    serde_json::from_str::<v1::Class>(text)?.try_into()
}

pub fn encode_label(Label { class, points }: &Label) -> String {
    to_json(&v1::Label { class: class.clone(), points: points.clone() })
}

pub fn decode_label(text: &str) -> Result<Label, Error> {
    let v1::Label { class, points } = serde_json::from_str(text)?;
    Ok(Label { class, points })
}

pub fn encode_fragment(fragment: &Fragment) -> Vec<u8> {
    postcard::to_stdvec(&v2::Fragment::from(fragment)).expect("it is plain data")
}

/// Most classes have the same text in every object that has them, and this reads each text once.
#[derive(Default)]
pub struct Classes(FxHashMap<String, Class>);

impl Classes {
    pub fn decode(&mut self, text: &str) -> Result<&Class, Error> {
        if !self.0.contains_key(text) {
            self.0.insert(text.to_owned(), decode_class(text)?);
        }
        Ok(&self.0[text])
    }
}

pub fn decode_fragment(bytes: &[u8], classes: &mut Classes) -> Result<Fragment, Error> {
    let damaged = |error: postcard::Error| Error::Damaged(error.to_string());
    let json = bytes.strip_suffix(&[0]).unwrap_or(bytes);
    let version = match bytes.first() {
        Some(b'{') => serde_json::from_slice::<Heading>(json)?.format,
        _ => postcard::from_bytes(bytes).map_err(damaged)?,
    };
    let fragment: Fragment = match version {
        1 => serde_json::from_slice::<v1::Fragment>(json)?.try_into()?,
        2 | VERSION => match postcard::take_from_bytes::<v2::Fragment>(bytes).map_err(damaged)? {
            (fragment, []) => fragment.open(classes)?,
            _ => return Err(Error::Damaged("it has bytes after its end".to_owned())),
        },
        other => return Err(Error::Version(other)),
    };
    match fragment.program.is_consistent() {
        true => Ok(fragment),
        false => Err(dangling()),
    }
}

fn dangling() -> Error {
    Error::Damaged("it refers to something that it does not hold".to_owned())
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("it is plain data")
}
