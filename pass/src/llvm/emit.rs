//! Compiles a module of a few functions, as the link will compile its own.

use super::{Module, take_buffer};
use llvm_sys::core::*;
use llvm_sys::target_machine::LLVMCodeGenFileType::LLVMObjectFile;
use llvm_sys::target_machine::LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault;
use llvm_sys::target_machine::*;
use std::ptr::null_mut;

impl Module<'_> {
    /// The module's object file.
    pub fn emit(self) -> Vec<u8> {
        let triple = ffi!(LLVMGetTarget(self.0));
        let model = match self.flag("Code Model") {
            Some(3) => LLVMCodeModel::LLVMCodeModelMedium,
            Some(4) => LLVMCodeModel::LLVMCodeModelLarge,
            _ => LLVMCodeModel::LLVMCodeModelDefault,
        };
        let relocation = match self.flag("PIC Level").unwrap_or(0) {
            0 => LLVMRelocMode::LLVMRelocStatic,
            _ => LLVMRelocMode::LLVMRelocPIC,
        };
        let (mut target, mut error, mut buffer) = (null_mut(), null_mut(), null_mut());
        let unknown = ffi!(LLVMGetTargetFromTriple(triple, &mut target, &mut error));
        assert_eq!(unknown, 0, "lld knows the target that it links for");
        // Each function names its own processor and features.
        let (none, level) = (c"".as_ptr(), LLVMCodeGenLevelDefault);
        let machine =
            ffi!(LLVMCreateTargetMachine(target, triple, none, none, level, relocation, model));
        let failed = ffi!(LLVMTargetMachineEmitToMemoryBuffer(
            machine,
            self.0,
            LLVMObjectFile,
            &mut error,
            &mut buffer
        ));
        assert_eq!(failed, 0, "the target can write object files");
        ffi!(LLVMDisposeTargetMachine(machine));
        take_buffer(buffer)
    }
}
