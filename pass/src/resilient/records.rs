//! Constants made of 32-bit numbers and distances, which need no relocation.

use crate::llvm::{self, Module, Value};
use crate::lower::{Stops, Symbols};
use itertools::Itertools;
use relvt_abi::program::{ClassId, Program, SymbolId};
use rustc_hash::FxHashMap;
use std::cell::RefCell;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Field<'m> {
    Number(i64),
    /// The distance from this word.
    To(Value<'m>),
}

pub fn number<'m>(value: impl TryInto<i32>) -> Field<'m> {
    Field::Number(value.try_into().ok().expect("a count or an offset fits 32 bits").into())
}

pub const NULL: Field = Field::Number(0);

/// The shim's `Target`.
pub type Target<'m> = [Field<'m>; 2];

enum Kind {
    Direct,
    ThroughPointer,
    Trap,
}

pub fn direct(address: Value) -> Target {
    [Field::To(address), number(Kind::Direct as i32)]
}

pub fn trap(function: Value) -> Target {
    [Field::To(function), number(Kind::Trap as i32)]
}

pub struct Records<'a, 'm> {
    pub module: Module<'m>,
    pub program: &'a Program,
    pub symbols: Symbols<'a, 'm>,
    pub stops: Stops<'m>,
    texts: RefCell<FxHashMap<String, Value<'m>>>,
    pointers: RefCell<FxHashMap<Value<'m>, Value<'m>>>,
}

impl<'a, 'm> Records<'a, 'm> {
    pub fn new(module: Module<'m>, program: &'a Program, symbols: Symbols<'a, 'm>) -> Self {
        let (texts, pointers) = Default::default();
        Self { module, program, symbols, stops: Stops::new(module), texts, pointers }
    }

    pub fn class_name(&self, class: ClassId) -> String {
        self.program.classes[class].name.display(&llvm::demangle)
    }

    pub fn add(&self, name: &str, fields: &[Field<'m>]) -> Value<'m> {
        let (module, word) = (self.module, self.module.int(32));
        let record = module.add_variable(name, word.array(fields.len()), 4);
        let words = fields.iter().zip((0..).step_by(4)).map(|(field, at)| match *field {
            Field::Number(value) => word.constant(value),
            Field::To(address) => module.distance(module.address(record, at), address),
        });
        record.set_constant(word.constant_array(&words.collect_vec()));
        record
    }

    pub fn list(&self, fields: impl IntoIterator<Item = Field<'m>>) -> Field<'m> {
        match &fields.into_iter().collect_vec()[..] {
            [] => NULL,
            fields => Field::To(self.add("relvt.records", fields)),
        }
    }

    pub fn text(&self, text: &str) -> Field<'m> {
        let mut texts = self.texts.borrow_mut();
        Field::To(*texts.entry(text.to_owned()).or_insert_with(|| self.module.add_string(text)))
    }

    /// For an address that only the loader knows.
    pub fn through_pointer(&self, address: Value<'m>) -> Target<'m> {
        let add = || self.module.add_constant("relvt.pointer", address, self.module.pointer_size());
        [
            Field::To(*self.pointers.borrow_mut().entry(address).or_insert_with(add)),
            number(Kind::ThroughPointer as i32),
        ]
    }

    pub fn function(&self, symbol: SymbolId, binds_locally: bool) -> Target<'m> {
        let function = (self.symbols)(symbol);
        if binds_locally { direct(function) } else { self.through_pointer(function) }
    }
}
