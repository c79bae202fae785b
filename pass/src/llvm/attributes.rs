//! The attributes of functions and of calls. Each method takes either.

use super::{Value, bridge, bytes, count};
use llvm_sys::LLVMAttributeFunctionIndex as WHOLE;
use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMAttributeRef, LLVMContextRef};

/// What a function or a call may do to memory, in the order that the bridge expects.
#[derive(Clone, Copy)]
pub enum Memory {
    None,
    ReadsArguments,
    Reads,
}

/// Calls the C API's function for a function, or its twin for a call.
macro_rules! either {
    ($value:ident, $function:ident | $call:ident, $($argument:expr),*) => {
        match $value.is_function() {
            true => ffi!($function($value.0, $($argument),*)),
            false => ffi!($call($value.0, $($argument),*)),
        }
    };
}

impl<'m> Value<'m> {
    pub fn has_attribute(self, name: &str) -> bool {
        self.has_at(WHOLE, name)
    }

    pub fn parameter_has(self, index: u32, name: &str) -> bool {
        self.has_at(index + 1, name)
    }

    pub fn add_attributes(self, names: &[&str]) {
        for name in names {
            self.add(ffi!(LLVMCreateEnumAttribute(self.context(), kind(name), 0)));
        }
    }

    pub fn remove_attribute(self, name: &str) {
        either!(
            self,
            LLVMRemoveEnumAttributeAtIndex | LLVMRemoveCallSiteEnumAttribute,
            WHOLE,
            kind(name)
        );
    }

    pub fn text_attribute(self, name: &str) -> Option<&'m str> {
        let (key, size) = (name.as_ptr().cast(), count(name.as_bytes()));
        let found = either!(
            self,
            LLVMGetStringAttributeAtIndex | LLVMGetCallSiteStringAttribute,
            WHOLE,
            key,
            size
        );
        let mut length = 0;
        let start =
            (!found.is_null()).then(|| ffi!(LLVMGetStringAttributeValue(found, &mut length)))?;
        str::from_utf8(bytes(start, length as usize)).ok()
    }

    /// Those of a call.
    pub fn text_attribute_names(self) -> Vec<String> {
        let mut all =
            vec![std::ptr::null_mut(); ffi!(LLVMGetCallSiteAttributeCount(self.0, WHOLE)) as usize];
        ffi!(LLVMGetCallSiteAttributes(self.0, WHOLE, all.as_mut_ptr()));
        let texts = all.into_iter().filter(|&it| ffi!(LLVMIsStringAttribute(it)) != 0);
        let name = |it| {
            let mut length = 0;
            let start = ffi!(LLVMGetStringAttributeKind(it, &mut length));
            String::from_utf8_lossy(bytes(start, length as usize)).into_owned()
        };
        texts.map(name).collect()
    }

    pub fn add_text_attribute(self, name: &str, text: &str) {
        let [(key, size), (start, length)] =
            [name, text].map(|it| (it.as_ptr().cast(), count(it.as_bytes())));
        self.add(ffi!(LLVMCreateStringAttribute(self.context(), key, size, start, length)));
    }

    pub fn remove_text_attribute(self, name: &str) {
        let (key, size) = (name.as_ptr().cast(), count(name.as_bytes()));
        either!(
            self,
            LLVMRemoveStringAttributeAtIndex | LLVMRemoveCallSiteStringAttribute,
            WHOLE,
            key,
            size
        );
    }

    pub fn set_memory(self, memory: Memory) {
        ffi!(bridge::relvt_set_memory(self.0, memory as u32));
    }

    fn has_at(self, index: u32, name: &str) -> bool {
        !either!(
            self,
            LLVMGetEnumAttributeAtIndex | LLVMGetCallSiteEnumAttribute,
            index,
            kind(name)
        )
        .is_null()
    }

    fn add(self, attribute: LLVMAttributeRef) {
        either!(self, LLVMAddAttributeAtIndex | LLVMAddCallSiteAttribute, WHOLE, attribute);
    }

    fn context(self) -> LLVMContextRef {
        ffi!(LLVMGetTypeContext(self.ty().0))
    }
}

fn kind(attribute: &str) -> u32 {
    let kind = ffi!(LLVMGetEnumAttributeKindForName(attribute.as_ptr().cast(), attribute.len()));
    assert_ne!(kind, 0, "LLVM has no attribute {attribute}");
    kind
}
