//! The attributes of functions and of calls.

use super::{Call, Function, Value, bridge, bytes, count};
use llvm_sys::LLVMAttributeFunctionIndex as WHOLE;
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMAttributeRef;

/// What a function or a call may do to memory, in the order that the bridge expects.
#[derive(Clone, Copy)]
pub enum Memory {
    None,
    ReadsArguments,
    Reads,
}

/// The C API has each of its functions twice: for a function, and for a call.
macro_rules! attributes {
    ($class:ident: $get:ident, $get_text:ident, $add:ident, $remove:ident) => {
        impl<'m> $class<'m> {
            pub fn has_attribute(self, name: &str) -> bool {
                // SAFETY: the kind is one that LLVM has.
                unsafe { !$get(self.raw(), WHOLE, kind(name)).is_null() }
            }

            pub fn remove_attribute(self, name: &str) {
                // SAFETY: the kind is one that LLVM has.
                unsafe { $remove(self.raw(), WHOLE, kind(name)) }
            }

            pub fn add_attributes(self, names: &[&str]) {
                for name in names {
                    // SAFETY: the attribute is made in this value's own context.
                    unsafe {
                        $add(
                            self.raw(),
                            WHOLE,
                            LLVMCreateEnumAttribute(self.context(), kind(name), 0),
                        )
                    }
                }
            }

            pub fn text_attribute(self, name: &str) -> Option<String> {
                // SAFETY: LLVM reads that many bytes, and what it finds is a string attribute.
                unsafe {
                    let found =
                        $get_text(self.raw(), WHOLE, name.as_ptr().cast(), count(name.as_bytes()));
                    (!found.is_null()).then(|| text(found, LLVMGetStringAttributeValue))
                }
            }

            pub fn set_text_attribute(self, name: &str, text: &str) {
                let [(key, size), (start, length)] =
                    [name, text].map(|it| (it.as_ptr().cast(), count(it.as_bytes())));
                // SAFETY: LLVM copies that many bytes of each, into this value's own context.
                unsafe {
                    $add(
                        self.raw(),
                        WHOLE,
                        LLVMCreateStringAttribute(self.context(), key, size, start, length),
                    )
                }
            }

            pub fn set_memory(self, memory: Memory) {
                // SAFETY: the bridge takes a function or a call, and has an entry for each variant.
                unsafe { bridge::relvt_set_memory(self.raw(), memory as u32) }
            }
        }
    };
}

attributes!(Function: LLVMGetEnumAttributeAtIndex, LLVMGetStringAttributeAtIndex, LLVMAddAttributeAtIndex, LLVMRemoveEnumAttributeAtIndex);
attributes!(Call: LLVMGetCallSiteEnumAttribute, LLVMGetCallSiteStringAttribute, LLVMAddCallSiteAttribute, LLVMRemoveCallSiteEnumAttribute);

impl Function<'_> {
    pub fn remove_text_attribute(self, name: &str) {
        // SAFETY: LLVM reads that many bytes.
        unsafe {
            LLVMRemoveStringAttributeAtIndex(
                self.raw(),
                WHOLE,
                name.as_ptr().cast(),
                count(name.as_bytes()),
            )
        }
    }
}

impl Call<'_> {
    pub fn argument_has(self, index: u32, name: &str) -> bool {
        // SAFETY: the kind is one that LLVM has, and an index past the arguments finds nothing.
        unsafe { !LLVMGetCallSiteEnumAttribute(self.raw(), index + 1, kind(name)).is_null() }
    }

    pub fn text_attribute_names(self) -> Vec<String> {
        // SAFETY: the vector has room for them all, and only a string attribute is asked its name.
        unsafe {
            let mut all = vec![
                std::ptr::null_mut();
                LLVMGetCallSiteAttributeCount(self.raw(), WHOLE) as usize
            ];
            LLVMGetCallSiteAttributes(self.raw(), WHOLE, all.as_mut_ptr());
            all.into_iter()
                .filter(|&it| LLVMIsStringAttribute(it) != 0)
                .map(|it| text(it, LLVMGetStringAttributeKind))
                .collect()
        }
    }
}

impl Value<'_> {
    pub(super) fn context(self) -> llvm_sys::prelude::LLVMContextRef {
        // SAFETY: every type has one.
        unsafe { LLVMGetTypeContext(self.ty().0) }
    }
}

type Part = unsafe extern "C" fn(LLVMAttributeRef, *mut u32) -> *const std::ffi::c_char;

/// # Safety
/// `attribute` must be a string attribute.
unsafe fn text(attribute: LLVMAttributeRef, part: Part) -> String {
    let mut length = 0;
    // SAFETY: the context owns the text, which has the length that LLVM gives.
    String::from_utf8_lossy(unsafe { bytes(part(attribute, &mut length), length as usize) })
        .into_owned()
}

fn kind(attribute: &str) -> u32 {
    // SAFETY: LLVM reads that many bytes.
    let kind =
        unsafe { LLVMGetEnumAttributeKindForName(attribute.as_ptr().cast(), attribute.len()) };
    assert_ne!(kind, 0, "LLVM has no attribute {attribute}");
    kind
}
