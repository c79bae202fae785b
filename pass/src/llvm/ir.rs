//! A module while it is being edited: its target, its globals, and the changes that have to wait.

use super::{
    Constant, Function, GlobalValue, GlobalVariable, Linkage, Type, Value, bridge, bytes, c_string,
    list,
};
use llvm_sys::LLVMTypeKind::LLVMFunctionTypeKind;
use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMContextRef, LLVMModuleRef, LLVMValueRef};
use llvm_sys::target::*;
use std::cell::RefCell;
use std::ffi::CStr;
use std::marker::PhantomData;

#[derive(Clone, Copy)]
pub struct Ir<'m> {
    pub(super) raw: LLVMModuleRef,
    pub(super) queue: &'m RefCell<Queue>,
    /// A handle of one edit is not accepted by another.
    pub(super) brand: PhantomData<Value<'m>>,
}

/// What happens when the edit ends, in this order.
#[derive(Default)]
pub(super) struct Queue {
    pub instructions: Vec<LLVMValueRef>,
    pub released: Vec<LLVMValueRef>,
    pub compiler_used: Vec<LLVMValueRef>,
    pub used: Vec<LLVMValueRef>,
    pub replacements: Vec<[LLVMValueRef; 2]>,
    pub erased: Vec<LLVMValueRef>,
}

impl<'m> Ir<'m> {
    pub(super) fn context(self) -> LLVMContextRef {
        // SAFETY: every module has one.
        unsafe { LLVMGetModuleContext(self.raw) }
    }

    pub fn source(self) -> String {
        let mut length = 0;
        // SAFETY: the name has the length that LLVM gives, and is copied at once.
        String::from_utf8_lossy(unsafe {
            bytes(LLVMGetSourceFileName(self.raw, &mut length), length)
        })
        .into_owned()
    }

    pub fn triple(self) -> String {
        // SAFETY: the triple ends in NUL, and is copied at once.
        unsafe { CStr::from_ptr(LLVMGetTarget(self.raw)) }.to_string_lossy().into_owned()
    }

    pub fn pointer_size(self) -> u32 {
        // SAFETY: every module has a data layout.
        unsafe { LLVMPointerSize(LLVMGetModuleDataLayout(self.raw)) }
    }

    /// Zero for a type with no size.
    pub fn size_of(self, ty: Type<'m>) -> u64 {
        // SAFETY: it is asked only of a sized type.
        let size = || unsafe { LLVMABISizeOfType(LLVMGetModuleDataLayout(self.raw), ty.0) };
        if ty.is_sized() { size() } else { 0 }
    }

    /// What code may take it to have.
    pub fn alignment_of(self, variable: GlobalVariable<'m>) -> u32 {
        // SAFETY: it is a variable, and every module has a data layout.
        unsafe { LLVMPreferredAlignmentOfGlobal(LLVMGetModuleDataLayout(self.raw), variable.raw()) }
    }

    pub fn void(self) -> Type<'m> {
        // SAFETY: the type is made in this module's context.
        unsafe { Type::new(LLVMVoidTypeInContext(self.context())) }
    }

    pub fn ptr(self) -> Type<'m> {
        // SAFETY: the type is made in this module's context.
        unsafe { Type::new(LLVMPointerTypeInContext(self.context(), 0)) }
    }

    pub fn int(self, bits: u32) -> Type<'m> {
        assert!((1..=64).contains(&bits));
        // SAFETY: that is a width that LLVM has.
        unsafe { Type::new(LLVMIntTypeInContext(self.context(), bits)) }
    }

    pub fn intptr(self) -> Type<'m> {
        self.int(self.pointer_size() * 8)
    }

    pub fn functions(self) -> impl Iterator<Item = Function<'m>> {
        // SAFETY: that is the module's list of functions.
        unsafe {
            list(LLVMGetFirstFunction(self.raw), LLVMGetNextFunction)
                .into_iter()
                .map(|it| Function::new(it))
        }
    }

    pub fn variables(self) -> impl Iterator<Item = GlobalVariable<'m>> {
        // SAFETY: that is the module's list of variables.
        unsafe {
            list(LLVMGetFirstGlobal(self.raw), LLVMGetNextGlobal)
                .into_iter()
                .map(|it| GlobalVariable::new(it))
        }
    }

    pub fn globals(self) -> impl Iterator<Item = GlobalValue<'m>> {
        // SAFETY: those are the module's lists of aliases and of ifuncs, which are globals.
        let indirect = unsafe {
            let aliases =
                list(LLVMGetFirstGlobalAlias(self.raw), LLVMGetNextGlobalAlias).into_iter();
            aliases
                .chain(list(LLVMGetFirstGlobalIFunc(self.raw), LLVMGetNextGlobalIFunc))
                .map(|it| GlobalValue::new(it))
        };
        self.variables().map(|it| *it).chain(self.functions().map(|it| *it)).chain(indirect)
    }

    pub fn global(self, name: &str) -> Option<GlobalValue<'m>> {
        // SAFETY: the bridge reads that many bytes, and gives a global or null.
        unsafe {
            Value::maybe(bridge::relvt_find_global(self.raw, name.as_ptr().cast(), name.len()))
        }?
        .as_global()
    }

    pub fn function(self, name: &str) -> Option<Function<'m>> {
        self.global(name)?.as_function()
    }

    pub fn variable(self, name: &str) -> Option<GlobalVariable<'m>> {
        self.global(name)?.as_variable()
    }

    /// The global of this name, or else a new declaration of a `ty`, which may be a function's type.
    pub fn declare(self, name: &str, ty: Type<'m>) -> GlobalValue<'m> {
        let add = if ty.kind() == LLVMFunctionTypeKind {
            |module, ty, name| {
                // SAFETY: the type is a function's, and LLVM copies the name.
                unsafe { LLVMAddFunction(module, name, ty) }
            }
        } else {
            |module, ty, name| {
                // SAFETY: LLVM copies the name.
                unsafe { LLVMAddGlobal(module, ty, name) }
            }
        };
        // SAFETY: both make a global of this module.
        self.global(name).unwrap_or_else(|| unsafe {
            GlobalValue::new(add(self.raw, ty.0, c_string(name).as_ptr()))
        })
    }

    /// An internal function with no body yet, and the attributes that the module's flags call for.
    pub fn add_function(self, name: &str, ty: Type<'m>) -> Function<'m> {
        assert!(ty.kind() == LLVMFunctionTypeKind);
        // SAFETY: the type is a function's, and LLVM copies the name.
        unsafe {
            Function::new(bridge::relvt_add_function(self.raw, c_string(name).as_ptr(), ty.0))
        }
    }

    /// An internal variable.
    pub fn add_variable(self, name: &str, value: Constant<'m>) -> GlobalVariable<'m> {
        // SAFETY: a constant's type can be a variable's, and LLVM copies the name.
        let variable = unsafe {
            GlobalVariable::new(LLVMAddGlobal(self.raw, value.ty().0, c_string(name).as_ptr()))
        };
        variable.set_linkage(Linkage::LLVMInternalLinkage);
        variable.set_initializer(Some(value));
        variable
    }

    /// An external symbol for the `ty` at `address`.
    pub fn add_alias(self, name: &str, ty: Type<'m>, address: Constant<'m>) -> GlobalValue<'m> {
        assert!(address.ty() == self.ptr());
        // SAFETY: the address is a pointer, and LLVM copies the name.
        unsafe {
            GlobalValue::new(LLVMAddAlias2(
                self.raw,
                ty.0,
                0,
                address.raw(),
                c_string(name).as_ptr(),
            ))
        }
    }

    /// An external function whose address the loader gets by calling `resolver`.
    pub fn add_ifunc(self, name: &str, resolver: Function<'m>) -> GlobalValue<'m> {
        let ty = self.void().function(&[], false);
        // SAFETY: the resolver is a function, and LLVM copies that many bytes of the name.
        unsafe {
            GlobalValue::new(LLVMAddGlobalIFunc(
                self.raw,
                name.as_ptr().cast(),
                name.len(),
                ty.0,
                0,
                resolver.raw(),
            ))
        }
    }

    pub fn add_assembly(self, text: &str) {
        // SAFETY: LLVM copies that many bytes.
        unsafe { LLVMAppendModuleInlineAsm(self.raw, text.as_ptr().cast(), text.len()) }
    }

    /// Will keep the optimiser from removing or changing it, through `llvm.compiler.used`.
    pub fn keep(self, global: GlobalValue<'m>) {
        self.queue.borrow_mut().compiler_used.push(global.raw());
    }

    /// Will keep the linker from removing it too, through `llvm.used`.
    pub fn retain(self, global: GlobalValue<'m>) {
        self.queue.borrow_mut().used.push(global.raw());
    }

    /// Will take it off both of those lists.
    pub fn release(self, global: GlobalValue<'m>) {
        self.queue.borrow_mut().released.push(global.raw());
    }

    pub fn replace_later(self, old: Constant<'m>, new: Constant<'m>) {
        assert!(old.ty() == self.ptr() && new.ty() == self.ptr() && old != new);
        self.queue.borrow_mut().replacements.push([old.raw(), new.raw()]);
    }

    /// Will put `global` in the place of the declaration of `name`, if there is one.
    pub fn take_name(self, global: GlobalValue<'m>, name: &str) {
        if let Some(declared) = self.global(name) {
            declared.set_name("");
            self.replace_later(*declared, *global);
            self.erase_later(declared);
        }
        global.set_name(name);
    }

    /// By then nothing may use it.
    pub fn erase_later(self, global: GlobalValue<'m>) {
        self.queue.borrow_mut().erased.push(global.raw());
    }
}
