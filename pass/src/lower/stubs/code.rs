//! Writes a stub: it finds the target of one slot and jumps there, with every argument untouched.

use crate::llvm::{Builder, Module, Value};
use crate::lower::reads::load_relative;
use relvt_abi::plan::WordIndex;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Processor {
    X86,
    AArch64,
    /// ARMv7 and later, in ARM or Thumb-2 code.
    Arm,
    RiscV64,
}

impl Processor {
    /// Any other processor keeps all its calls inline.
    pub fn of(triple: &str) -> Option<Self> {
        let name = triple.split('-').next()?;
        let version = name.strip_prefix("armv").or(name.strip_prefix("thumbv"));
        match name {
            "x86_64" | "i386" | "i486" | "i586" | "i686" => Some(Self::X86),
            "aarch64" => Some(Self::AArch64),
            "riscv64" => Some(Self::RiscV64),
            _ => version
                .filter(|it| it.starts_with(['7', '8', '9']) && !it.contains("m.base"))
                .map(|_| Self::Arm),
        }
    }

    /// Whether the address for a returned struct takes the place that `this` otherwise has.
    pub fn passes_result_first(self) -> bool {
        self != Self::AArch64
    }

    /// Whether the stub's load can encode the slot's displacement.
    pub fn reaches(self, index: WordIndex) -> bool {
        match self {
            Self::X86 | Self::AArch64 => true,
            Self::Arm => index.byte_offset() < 4096,
            Self::RiscV64 => index.byte_offset() < 2048,
        }
    }
}

/// What the calls that share a stub have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shape {
    pub index: u32,
    /// Whether `this` is the second argument.
    pub after_result: bool,
}

/// The attributes that choose instructions. A stub has its callers', so it is hardened as they are.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Flavour<'m>([Option<&'m str>; ATTRIBUTES.len()]);

const ATTRIBUTES: [&str; 3] = ["target-cpu", "target-features", "branch-target-enforcement"];

impl<'m> Flavour<'m> {
    pub fn of(function: Value<'m>) -> Self {
        Self(ATTRIBUTES.map(|name| function.text_attribute(name)))
    }

    pub fn apply(&self, function: Value) {
        for (name, text) in ATTRIBUTES.iter().zip(self.0) {
            text.inspect(|text| function.add_text_attribute(name, text));
        }
    }
}

pub fn define<'m>(
    module: Module<'m>,
    processor: Processor,
    flavour: &Flavour,
    shape: Shape,
) -> Value<'m> {
    let (index, this) = (WordIndex(shape.index), usize::from(shape.after_result));
    let name =
        format!("relvt.dispatch.{}{}", index.0, if shape.after_result { ".sret" } else { "" });
    let offset = index.byte_offset();
    // A variadic tail call forwards all argument registers on x86 and AArch64, but not elsewhere.
    let assembly = match processor {
        Processor::X86 | Processor::AArch64 => None,
        Processor::Arm => Some(format!(
            "push {{r4}}\nldr ip, [r{this}]\nldr r4, [ip, #{offset}]\nadd ip, r4\npop {{r4}}\nbx ip"
        )),
        Processor::RiscV64 => {
            Some(format!("ld t1, 0(a{this})\nlw t3, {offset}(t1)\nadd t1, t1, t3\njr t1"))
        }
    };
    let ty = match assembly {
        Some(_) => module.void().function(&[]),
        None => module.void().variadic_function(&vec![module.ptr(); this + 1]),
    };
    let stub = module.add_function(&name, ty);
    flavour.apply(stub);
    stub.remove_text_attribute("frame-pointer");
    stub.add_attributes(&["noinline", "optsize"]);
    stub.set_alignment(1); // The code generator raises it to what instructions need.
    let builder = Builder::body(stub);
    if let Some(text) = assembly {
        stub.add_attributes(&["naked"]);
        builder.assemble(&text);
        builder.unreachable();
    } else {
        let arguments = stub.parameters();
        let target = load_relative(&builder, builder.load(module.ptr(), arguments[this]), index);
        builder.call_as(ty, target, &arguments).require_tail_call();
        builder.ret_void();
    }
    stub
}
