//! What a resilient library says about its classes, for `relvt abi`. It is JSON, in a section.
//!
//! Users keep libraries, so this is a stored format. Programs load by another:
//! `runtime/resilient.cpp`.

use super::library::{Body, Export};
use super::shape;
use crate::Demangle;
use crate::facts::Slot;
use crate::marker::Marker;
use crate::program::{ClassId, Program};
use serde::{Deserialize, Serialize};

pub const SECTION: &str = "relvt_manifest";
const VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    pub classes: Vec<Class>,
}

impl Default for Manifest {
    fn default() -> Self {
        Self { version: VERSION, classes: Vec::new() }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Class {
    pub name: String,
    pub mangled: String,
    pub size: u64,
    /// Whether the library has its vtable, and whether clients count on that.
    pub has_table: bool,
    pub has_key_function: bool,
    pub is_final: bool,
    /// Direct and indirect.
    pub bases: Vec<Base>,
    /// The offset of each vptr.
    pub vptrs: Vec<i64>,
    /// How many the first vptr has.
    pub slots: usize,
    /// Those of the first vptr, inherited ones too.
    pub methods: Vec<Method>,
    /// The symbols of the virtual functions that it declares. Clients do not import these.
    pub functions: Vec<String>,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Base {
    pub name: String,
    pub offset: i64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Method {
    pub slot: Slot,
    /// The name and the mangled type, by which clients find it.
    pub key: String,
    pub name: String,
    pub introduced_by: String,
    /// The class that has the final overrider.
    pub declared_by: String,
    pub pure: bool,
    pub is_final: bool,
    /// Whether the library calls it, and yet has no body to lend a client's subclass.
    pub lacks_body: bool,
}

impl Class {
    pub(super) fn of(program: &Program, export: &Export, demangle: Demangle) -> Self {
        let name = |class: ClassId| program.classes[class].name.display(demangle);
        let facts = program.facts(export.class).expect("only described classes are chosen");
        let chain: Vec<ClassId> = shape::chain(program, export.class).collect();
        let called = program.reads.iter().filter_map(|read| match read.marker {
            Marker::Slot(class, slot) if chain.contains(&class) => Some(slot),
            _ => None,
        });
        let called: Vec<Slot> = called.collect();
        let slots = shape::slots(program, export.class)
            .into_iter()
            .zip(&export.parts[0].slots)
            .zip((0..).map(Slot));
        let methods = slots.filter(|((it, _), _)| it.method.is_some() && it.key != "~1").map(
            |((named, exported), slot)| {
                let declared = chain.iter().find_map(|&class| {
                    Some((
                        class,
                        program.facts(class)?.functions.iter().find(|it| it.slot == slot)?,
                    ))
                });
                let is_method = !named.is_destructor();
                Method {
                    slot,
                    name: named.display(demangle),
                    introduced_by: name(named.introduced_by),
                    declared_by: name(declared.map_or(export.class, |it| it.0)),
                    pure: is_method && exported.body == Body::Pure,
                    is_final: declared.is_some_and(|it| it.1.is_final),
                    lacks_body: is_method
                        && exported.body == Body::Unknown
                        && called.contains(&slot),
                    key: named.key,
                }
            },
        );
        let bases = shape::subobjects(program, export.class).into_iter().skip(1);
        Self {
            name: name(export.class),
            mangled: facts.name.to_string(),
            size: facts.size,
            has_table: program.tables.iter().any(|it| it.class == export.class),
            has_key_function: facts.has_key_function,
            is_final: facts.is_final,
            bases: bases.map(|(offset, it)| Base { name: name(it), offset }).collect(),
            vptrs: export.parts.iter().map(|it| it.offset).collect(),
            slots: export.parts[0].slots.len(),
            methods: methods.collect(),
            functions: facts.functions.iter().filter_map(|it| it.symbol.clone()).collect(),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("its manifest has version {0}, and this relvt reads only version {VERSION}")]
    Version(u32),
    #[error("its manifest is damaged")]
    Damaged(#[from] serde_json::Error),
}

impl Manifest {
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("it is plain data")
    }

    /// Takes the section's bytes.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Heading {
            version: u32,
        }
        let json = bytes.strip_suffix(&[0]).unwrap_or(bytes);
        match serde_json::from_slice::<Heading>(json)?.version {
            VERSION => Ok(serde_json::from_slice(json)?),
            other => Err(Error::Version(other)),
        }
    }
}
