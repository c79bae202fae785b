//! Metadata: strings, constants and tuples of them.

use super::{Module, Value, array, bytes, c_string, count};
use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMMetadataRef, LLVMValueRef};

const FLAGS: &str = "llvm.module.flags";

// The C API reads metadata only in the guise of a value.
handle!(Metadata, LLVMValueRef);

impl<'m> Metadata<'m> {
    pub fn text(self) -> Option<&'m str> {
        let mut length = 0;
        let start = ffi!(LLVMGetMDString(self.0, &mut length));
        (!start.is_null()).then(|| str::from_utf8(bytes(start, length as usize)).ok())?
    }

    pub fn integer(self) -> Option<i64> {
        Value::of(self.0).integer()
    }

    /// The elements of a tuple.
    pub fn elements(self) -> Vec<Self> {
        let mut raw = vec![std::ptr::null_mut(); ffi!(LLVMGetMDNodeNumOperands(self.0)) as usize];
        ffi!(LLVMGetMDNodeOperands(self.0, raw.as_mut_ptr()));
        raw.into_iter().filter(|it| !it.is_null()).map(Self::of).collect()
    }
}

impl<'m> Value<'m> {
    /// An argument of type `metadata`.
    pub fn as_metadata(self) -> Metadata<'m> {
        Metadata::of(self.0)
    }
}

impl<'m> Module<'m> {
    pub fn named_metadata(self, name: &str) -> Vec<Metadata<'m>> {
        let name = c_string(name);
        let length = ffi!(LLVMGetNamedMetadataNumOperands(self.0, name.as_ptr()));
        let mut raw = vec![std::ptr::null_mut(); length as usize];
        ffi!(LLVMGetNamedMetadataOperands(self.0, name.as_ptr(), raw.as_mut_ptr()));
        raw.into_iter().map(Metadata::of).collect()
    }

    /// Adds a tuple of strings to the named list.
    pub fn add_named_metadata(self, name: &str, texts: &[String]) {
        let tuple = ffi!(LLVMMetadataAsValue(self.context(), self.tuple(texts)));
        ffi!(LLVMAddNamedMetadataOperand(self.0, c_string(name).as_ptr(), tuple));
    }

    pub fn erase_named_metadata(self, name: &str) {
        ffi!(super::bridge::relvt_erase_named_metadata(self.0, c_string(name).as_ptr()));
    }

    /// The number that a module flag holds.
    pub fn flag(self, name: &str) -> Option<i64> {
        let mut flags = self.named_metadata(FLAGS).into_iter().map(Metadata::elements);
        flags.find(|it| it[1].text() == Some(name))?[2].integer()
    }

    pub fn flags_where(self, wanted: impl Fn(&str) -> bool) -> Vec<Metadata<'m>> {
        let mut flags = self.named_metadata(FLAGS);
        flags.retain(|flag| flag.elements()[1].text().is_some_and(&wanted));
        flags
    }

    pub fn set_flags(self, flags: Vec<Metadata<'m>>) {
        self.erase_named_metadata(FLAGS);
        for flag in flags {
            ffi!(LLVMAddNamedMetadataOperand(self.0, c_string(FLAGS).as_ptr(), flag.0));
        }
    }

    /// The tuples of one kind on a global.
    pub fn attachments(self, global: Value<'m>, kind: &str) -> Vec<Metadata<'m>> {
        let (kind, mut length) = (self.kind(kind), 0);
        let entries = ffi!(LLVMGlobalCopyAllMetadata(global.0, &mut length));
        let found = (0..).take(length).filter_map(|at| {
            let tuple = ffi!(LLVMValueMetadataEntriesGetMetadata(entries, at));
            (ffi!(LLVMValueMetadataEntriesGetKind(entries, at)) == kind)
                .then(|| Metadata::of(ffi!(LLVMMetadataAsValue(self.context(), tuple))))
        });
        let found = found.collect();
        ffi!(LLVMDisposeValueMetadataEntries(entries));
        found
    }

    pub fn attach(self, global: Value<'m>, kind: &str, text: String) {
        ffi!(LLVMGlobalSetMetadata(global.0, self.kind(kind), self.tuple(&[text])));
    }

    /// Attaches an empty tuple.
    pub fn flag_instruction(self, instruction: Value<'m>, kind: &str) {
        let empty = ffi!(LLVMMetadataAsValue(self.context(), self.tuple(&[])));
        ffi!(LLVMSetMetadata(instruction.0, self.kind(kind), empty));
    }

    pub fn detach(self, global: Value<'m>, kind: &str) {
        ffi!(LLVMGlobalEraseMetadata(global.0, self.kind(kind)));
    }

    /// Removes an instruction's tuple of one kind, and returns the string in it.
    pub fn take_tag(self, instruction: Value<'m>, kind: &str) -> Option<&'m str> {
        let kind = self.kind(kind);
        let tag = ffi!(LLVMGetMetadata(instruction.0, kind));
        let text = (!tag.is_null()).then(|| Metadata::of(tag))?.elements().first()?.text();
        ffi!(LLVMSetMetadata(instruction.0, kind, std::ptr::null_mut()));
        text
    }

    pub fn has_profile(self, instruction: Value<'m>) -> bool {
        !ffi!(LLVMGetMetadata(instruction.0, self.kind("prof"))).is_null()
    }

    fn kind(self, name: &str) -> u32 {
        ffi!(LLVMGetMDKindIDInContext(self.context(), name.as_ptr().cast(), count(name.as_bytes())))
    }

    fn tuple(self, texts: &[String]) -> LLVMMetadataRef {
        let string = |it: &String| {
            ffi!(LLVMMDStringInContext2(self.context(), it.as_ptr().cast(), it.len()))
        };
        let strings: Vec<LLVMMetadataRef> = texts.iter().map(string).collect();
        ffi!(LLVMMDNodeInContext2(self.context(), array(&strings), strings.len()))
    }
}
