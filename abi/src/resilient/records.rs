//! The records that `runtime/resilient.cpp` reads. They are 32-bit numbers and distances, and so
//! need no relocation.

use crate::emit::{Address, Base, Contents, Emitter, Field, Scope};
use crate::program::SymbolId;

#[derive(Clone)]
pub enum Item {
    Number(i32),
    /// The distance from this word.
    To(Address),
}

pub const NULL: Item = Item::Number(0);

pub fn number(value: impl TryInto<i32>) -> Item {
    Item::Number(value.try_into().ok().expect("a count or an offset fits 32 bits"))
}

/// The shim's `Target`: an address, and one of the kinds below.
pub type Target = [Item; 2];

pub fn direct(address: Address) -> Target {
    [Item::To(address), number(0)]
}

/// For an address that only the loader knows.
pub fn through_pointer(emitter: &mut Emitter, address: impl Into<Address>) -> Target {
    [Item::To(emitter.pointer_to(address.into())), number(1)]
}

/// A function that stops the program with `'LABEL` and `why`.
pub fn trap(emitter: &mut Emitter, label: &str, why: &str) -> Target {
    [Item::To(emitter.stop("'", label, why)), number(2)]
}

pub fn function(emitter: &mut Emitter, symbol: SymbolId, binds_locally: bool) -> Target {
    match binds_locally {
        true => direct(Base::Near(symbol).into()),
        false => through_pointer(emitter, Base::Far(symbol)),
    }
}

pub fn add(emitter: &mut Emitter, name: &str, scope: Scope, items: Vec<Item>) -> Address {
    let fields = items.into_iter().zip((0..).step_by(4)).map(|(item, from)| match item {
        Item::Number(value) => Field::Int32(value),
        Item::To(to) => Field::Distance { from, to },
    });
    emitter.add(name, scope, 4, Contents::Fields(fields.collect()))
}

pub fn list(emitter: &mut Emitter, items: Vec<Item>) -> Item {
    match items.is_empty() {
        true => NULL,
        false => Item::To(add(emitter, &emitter.fresh_name("records"), Scope::Plan, items)),
    }
}
