//! Metadata: strings, constants and tuples of them. The C API reads it only in the guise of a value.

use super::{GlobalVariable, Instruction, Ir, Value, array, bridge, bytes, c_string, count};
use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMMetadataRef, LLVMValueRef};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Metadata<'m>(Value<'m>);

impl<'m> Metadata<'m> {
    pub fn text(self) -> Option<&'m str> {
        let mut length = 0;
        // SAFETY: this gives null for anything but a string, and the context never frees a string.
        unsafe {
            LLVMGetMDString(self.0.raw(), &mut length)
                .as_ref()
                .and_then(|it| str::from_utf8(bytes(it, length as usize)).ok())
        }
    }

    pub fn integer(self) -> Option<i64> {
        self.0.as_integer()
    }

    /// Those of a tuple.
    pub fn elements(self) -> Vec<Self> {
        // SAFETY: operands are asked only of a node, and the vector has room for them all.
        unsafe {
            if LLVMIsAMDNode(self.0.raw()).is_null() {
                return Vec::new();
            }
            let mut all =
                vec![std::ptr::null_mut(); LLVMGetMDNodeNumOperands(self.0.raw()) as usize];
            LLVMGetMDNodeOperands(self.0.raw(), all.as_mut_ptr());
            all.into_iter().filter_map(|it| Value::maybe(it)).map(Self).collect()
        }
    }

    pub fn first_text(self) -> Option<&'m str> {
        self.elements().first()?.text()
    }
}

impl<'m> Value<'m> {
    /// An argument of type `metadata`.
    pub fn as_metadata(self) -> Metadata<'m> {
        Metadata(self)
    }
}

impl<'m> Ir<'m> {
    pub fn named_metadata(self, name: &str) -> Vec<Metadata<'m>> {
        let name = c_string(name);
        // SAFETY: the vector has room for as many nodes as LLVM says that it will write.
        unsafe {
            let mut all = vec![
                std::ptr::null_mut();
                LLVMGetNamedMetadataNumOperands(self.raw, name.as_ptr()) as usize
            ];
            LLVMGetNamedMetadataOperands(self.raw, name.as_ptr(), all.as_mut_ptr());
            all.into_iter().map(|it| Metadata(Value::new(it))).collect()
        }
    }

    pub fn add_named_metadata(self, name: &str, tuple: Metadata<'m>) {
        // SAFETY: this asks about any value.
        assert!(!unsafe { LLVMIsAMDNode(tuple.0.raw()) }.is_null());
        // SAFETY: it is a node.
        unsafe { LLVMAddNamedMetadataOperand(self.raw, c_string(name).as_ptr(), tuple.0.raw()) }
    }

    /// The nodes stay in the context.
    pub fn erase_named_metadata(self, name: &str) {
        // SAFETY: the bridge takes any name, and no handle stands for the list itself.
        unsafe { bridge::relvt_erase_named_metadata(self.raw, c_string(name).as_ptr()) }
    }

    /// The tuples of one kind on a variable.
    pub fn attachments(self, variable: GlobalVariable<'m>, kind: &str) -> Vec<Metadata<'m>> {
        let (kind, mut length) = (self.kind(kind), 0);
        // SAFETY: each index is below the length, and the entries are freed after the last use.
        unsafe {
            let entries = LLVMGlobalCopyAllMetadata(variable.raw(), &mut length);
            let wanted = (0..)
                .take(length)
                .filter(|&at| LLVMValueMetadataEntriesGetKind(entries, at) == kind);
            let found = wanted
                .map(|at| self.wrap(LLVMValueMetadataEntriesGetMetadata(entries, at)))
                .collect();
            LLVMDisposeValueMetadataEntries(entries);
            found
        }
    }

    /// Attaches a tuple of one string, or removes all those of the kind.
    pub fn set_attachment(self, variable: GlobalVariable<'m>, kind: &str, text: Option<&str>) {
        // SAFETY: a variable is a global object, and the tuple is a node.
        unsafe {
            match text {
                Some(text) => LLVMGlobalSetMetadata(
                    variable.raw(),
                    self.kind(kind),
                    LLVMValueAsMetadata(self.tuple(&[text]).0.raw()),
                ),
                None => LLVMGlobalEraseMetadata(variable.raw(), self.kind(kind)),
            }
        }
    }

    pub fn tag(self, instruction: Instruction<'m>, kind: &str) -> Option<Metadata<'m>> {
        // SAFETY: any instruction can be asked, and gives a node or null.
        unsafe { Value::maybe(LLVMGetMetadata(instruction.raw(), self.kind(kind))) }.map(Metadata)
    }

    /// Attaches an empty tuple, or removes the one of that kind.
    pub fn set_tag(self, instruction: Instruction<'m>, kind: &str, present: bool) {
        let tuple: LLVMValueRef =
            if present { self.tuple::<&str>(&[]).0.raw() } else { std::ptr::null_mut() };
        // SAFETY: it is a node, or null.
        unsafe { LLVMSetMetadata(instruction.raw(), self.kind(kind), tuple) }
    }

    pub fn tuple<Text: AsRef<str>>(self, texts: &[Text]) -> Metadata<'m> {
        // SAFETY: LLVM copies each string, and the array has that many.
        unsafe {
            let string =
                |it: &str| LLVMMDStringInContext2(self.context(), it.as_ptr().cast(), it.len());
            let strings: Vec<LLVMMetadataRef> =
                texts.iter().map(|it| string(it.as_ref())).collect();
            self.wrap(LLVMMDNodeInContext2(self.context(), array(&strings), strings.len()))
        }
    }

    /// # Safety
    /// `raw` must be metadata of this context.
    unsafe fn wrap(self, raw: LLVMMetadataRef) -> Metadata<'m> {
        // SAFETY: the caller vouches for `raw`, and the context owns the value that stands for it.
        Metadata(unsafe { Value::new(LLVMMetadataAsValue(self.context(), raw)) })
    }

    fn kind(self, name: &str) -> u32 {
        // SAFETY: LLVM copies that many bytes.
        unsafe {
            LLVMGetMDKindIDInContext(self.context(), name.as_ptr().cast(), count(name.as_bytes()))
        }
    }
}
