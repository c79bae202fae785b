//! A module: its globals, its target's sizes, and the constants that depend on them.

use super::{Type, Value, array, bridge, bytes, c_string, chain, count};
use llvm_sys::LLVMLinkage::LLVMInternalLinkage;
use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMContextRef, LLVMModuleRef};
use llvm_sys::target::{LLVMABISizeOfType, LLVMGetModuleDataLayout, LLVMPointerSize};
use std::borrow::Cow;
use std::ffi::CStr;

handle!(Module, LLVMModuleRef);

impl<'m> Module<'m> {
    pub(super) fn context(self) -> LLVMContextRef {
        ffi!(LLVMGetModuleContext(self.0))
    }

    pub fn source(self) -> Cow<'m, str> {
        let mut length = 0;
        let start = ffi!(LLVMGetSourceFileName(self.0, &mut length));
        String::from_utf8_lossy(bytes(start, length))
    }

    pub fn triple(self) -> Cow<'m, str> {
        ffi!(CStr::from_ptr(LLVMGetTarget(self.0))).to_string_lossy()
    }

    pub fn pointer_size(self) -> u32 {
        ffi!(LLVMPointerSize(LLVMGetModuleDataLayout(self.0)))
    }

    pub fn size_of(self, ty: Type<'m>) -> u64 {
        ffi!(LLVMABISizeOfType(LLVMGetModuleDataLayout(self.0), ty.0))
    }

    pub fn void(self) -> Type<'m> {
        Type::of(ffi!(LLVMVoidTypeInContext(self.context())))
    }

    pub fn ptr(self) -> Type<'m> {
        Type::of(ffi!(LLVMPointerTypeInContext(self.context(), 0)))
    }

    pub fn int(self, bits: u32) -> Type<'m> {
        Type::of(ffi!(LLVMIntTypeInContext(self.context(), bits)))
    }

    pub fn intptr(self) -> Type<'m> {
        self.int(self.pointer_size() * 8)
    }

    pub fn functions(self) -> impl Iterator<Item = Value<'m>> {
        chain(ffi!(LLVMGetFirstFunction(self.0)), LLVMGetNextFunction).map(Value::of)
    }

    pub fn variables(self) -> impl Iterator<Item = Value<'m>> {
        chain(ffi!(LLVMGetFirstGlobal(self.0)), LLVMGetNextGlobal).map(Value::of)
    }

    pub fn globals(self) -> impl Iterator<Item = Value<'m>> {
        let aliases = chain(ffi!(LLVMGetFirstGlobalAlias(self.0)), LLVMGetNextGlobalAlias);
        let ifuncs = chain(ffi!(LLVMGetFirstGlobalIFunc(self.0)), LLVMGetNextGlobalIFunc);
        self.variables().chain(self.functions()).chain(aliases.chain(ifuncs).map(Value::of))
    }

    pub fn function(self, name: &str) -> Option<Value<'m>> {
        Value::maybe(ffi!(LLVMGetNamedFunction(self.0, c_string(name).as_ptr())))
    }

    pub fn variable(self, name: &str) -> Option<Value<'m>> {
        Value::maybe(ffi!(LLVMGetNamedGlobal(self.0, c_string(name).as_ptr())))
    }

    pub fn declare(self, name: &str, ty: Type<'m>) -> Value<'m> {
        let add = || Value::of(ffi!(LLVMAddFunction(self.0, c_string(name).as_ptr(), ty.0)));
        self.function(name).unwrap_or_else(add)
    }

    /// A constant that is defined elsewhere, perhaps in another library.
    pub fn import_variable(self, name: &str, ty: Type<'m>) -> Value<'m> {
        self.variable(name).unwrap_or_else(|| {
            let variable = Value::of(ffi!(LLVMAddGlobal(self.0, ty.0, c_string(name).as_ptr())));
            ffi!(LLVMSetGlobalConstant(variable.0, 1));
            variable
        })
    }

    /// A hidden constant that is defined elsewhere.
    pub fn declare_variable(self, name: &str, ty: Type<'m>) -> Value<'m> {
        self.variable(name).unwrap_or_else(|| {
            let variable = self.import_variable(name, ty);
            variable.share(super::Linkage::External);
            variable
        })
    }

    /// An internal function with no body yet, and the attributes that the module's flags call for.
    pub fn add_function(self, name: &str, ty: Type<'m>) -> Value<'m> {
        Value::of(ffi!(bridge::relvt_add_function(self.0, c_string(name).as_ptr(), ty.0)))
    }

    /// An internal variable, filled with zeros.
    pub fn add_variable(self, name: &str, ty: Type<'m>, alignment: u32) -> Value<'m> {
        let variable = Value::of(ffi!(LLVMAddGlobal(self.0, ty.0, c_string(name).as_ptr())));
        ffi!(LLVMSetLinkage(variable.0, LLVMInternalLinkage));
        ffi!(LLVMSetAlignment(variable.0, alignment));
        ffi!(LLVMSetInitializer(variable.0, ty.zero().0));
        variable
    }

    pub fn add_constant(self, name: &str, value: Value<'m>, alignment: u32) -> Value<'m> {
        let variable = self.add_variable(name, value.ty(), alignment);
        variable.set_constant(value);
        variable
    }

    pub fn add_string(self, text: &str) -> Value<'m> {
        self.add_bytes(&[text.as_bytes(), &[0]].concat())
    }

    pub fn add_bytes(self, bytes: &[u8]) -> Value<'m> {
        let (start, length) = (bytes.as_ptr().cast(), count(bytes));
        #[allow(deprecated, reason = "its successor would keep an older LLVM from loading us")]
        let value = ffi!(LLVMConstStringInContext(self.context(), start, length, 1));
        self.add_constant("relvt.text", Value::of(value), 1)
    }

    /// Has `use_it` fill and consume a new module with this one's target, and no flags.
    pub fn with_sibling<T>(self, name: &str, use_it: impl FnOnce(Self) -> T) -> T {
        let sibling = Self::of(ffi!(LLVMModuleCreateWithNameInContext(
            c_string(name).as_ptr(),
            self.context()
        )));
        ffi!(LLVMSetTarget(sibling.0, LLVMGetTarget(self.0)));
        ffi!(LLVMSetDataLayout(sibling.0, LLVMGetDataLayoutStr(self.0)));
        let result = use_it(sibling);
        ffi!(LLVMDisposeModule(sibling.0));
        result
    }

    /// Keeps the optimiser from removing or changing these globals.
    pub fn keep(self, globals: &[Value<'m>]) {
        ffi!(bridge::relvt_keep(self.0, array(globals), globals.len()));
    }

    /// Keeps the linker from removing them too.
    pub fn retain(self, globals: &[Value<'m>]) {
        ffi!(bridge::relvt_retain(self.0, array(globals), globals.len()));
    }

    pub fn stop_keeping(self, globals: &[Value<'m>]) {
        ffi!(bridge::relvt_stop_keeping(self.0, array(globals), globals.len()));
    }

    /// The base and the offset of a `getelementptr` with a constant offset.
    pub fn split_offset(self, value: Value<'m>) -> Option<(Value<'m>, i64)> {
        let mut offset = 0;
        let base = Value::maybe(ffi!(bridge::relvt_split_offset(self.0, value.0, &mut offset)))?;
        Some((base, offset))
    }

    /// What a load from a constant address must give, if that is known.
    pub fn fold_load(self, base: Value<'m>, offset: i64, ty: Type<'m>) -> Option<Value<'m>> {
        Value::maybe(ffi!(bridge::relvt_fold_load(self.0, base.0, offset, ty.0)))
    }

    /// The constant address of a byte within `global`.
    pub fn address(self, global: Value<'m>, offset: impl TryInto<i64>) -> Value<'m> {
        let mut index = self.intptr().constant(offset).0;
        Value::of(ffi!(LLVMConstInBoundsGEP2(self.int(8).0, global.0, &mut index, 1)))
    }

    pub fn number_as_pointer(self, number: u32) -> Value<'m> {
        Value::of(ffi!(LLVMConstIntToPtr(self.intptr().constant(number).0, self.ptr().0)))
    }

    /// The 32-bit distance between two constant addresses.
    pub fn distance(self, from: Value<'m>, to: Value<'m>) -> Value<'m> {
        // For such a function, LLVM 19 emits a 31-bit relocation on ARM, which loses the sign.
        let is_arm = || ["arm", "thumb"].iter().any(|it| self.triple().starts_with(it));
        if relvt_abi::LLVM_VERSION == 19 && to.is_global() && is_arm() {
            ffi!(LLVMSetUnnamedAddress(to.0, llvm_sys::LLVMUnnamedAddr::LLVMNoUnnamedAddr));
        }
        let [from, to] = [from, to].map(|it| ffi!(LLVMConstPtrToInt(it.0, self.intptr().0)));
        Value::of(ffi!(LLVMConstTruncOrBitCast(LLVMConstSub(to, from), self.int(32).0)))
    }

    /// A constant struct with no padding.
    pub fn record(self, fields: &[Value<'m>]) -> Value<'m> {
        Value::of(ffi!(LLVMConstStructInContext(self.context(), array(fields), count(fields), 1)))
    }
}
