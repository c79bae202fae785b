//! The standard vtable of a class with no virtual bases, worked out from its facts alone.

use crate::Demangle;
use crate::facts::{Method, display_type};
use crate::program::{ClassId, Program};

/// The direct bases that lie at fixed offsets.
pub fn bases(program: &Program, class: ClassId) -> impl Iterator<Item = (i64, ClassId)> {
    let bases =
        program.definition(class).into_iter().flat_map(|it| it.facts.bases.iter().zip(&it.bases));
    bases.filter_map(|(facts, &base)| Some((facts.offset?, base)))
}

pub fn dynamic_bases(program: &Program, class: ClassId) -> impl Iterator<Item = (i64, ClassId)> {
    bases(program, class).filter(|it| program.is_dynamic(it.1))
}

/// The class, its primary base, that one's, and so on.
pub fn chain(program: &Program, class: ClassId) -> impl Iterator<Item = ClassId> {
    let primary = |&it: &ClassId| dynamic_bases(program, it).next().map(|it| it.1);
    std::iter::successors(Some(class), primary).take(program.classes.len())
}

/// The class and all its bases with their offsets, each before its own bases.
pub fn subobjects(program: &Program, class: ClassId) -> Vec<(i64, ClassId)> {
    let below = bases(program, class).flat_map(|(offset, base)| {
        subobjects(program, base).into_iter().map(move |(inner, it)| (offset + inner, it))
    });
    [(0, class)].into_iter().chain(below).collect()
}

/// For each vptr, in the order of the table's parts: its offset and the most derived class there.
pub fn parts(program: &Program, class: ClassId) -> Vec<(i64, ClassId)> {
    let mut all = subobjects(program, class);
    all.retain(|it| program.is_dynamic(it.1));
    all.dedup_by_key(|it| it.0);
    all
}

pub struct Named<'a> {
    /// The same in every version of the class, wherever the slot is.
    pub key: String,
    pub introduced_by: ClassId,
    /// `None` for a slot of the C++ runtime's.
    pub method: Option<&'a Method>,
}

impl Named<'_> {
    pub fn is_destructor(&self) -> bool {
        self.key.starts_with('~')
    }

    /// The method as a programmer would write it: `area(int) const -> double`.
    pub fn display(&self, demangle: Demangle) -> String {
        let Some(method) = self.method else { return format!("slot {}", self.key) };
        let signature = display_type(&method.signature, demangle);
        match signature.split_once(" (") {
            _ if self.is_destructor() => format!("{}()", method.name),
            Some((result, rest)) if !result.contains('<') && !rest.starts_with(['*', '&']) => {
                format!("{}({rest} -> {result}", method.name)
            }
            _ => format!("{}: {signature}", method.name),
        }
    }
}

/// The slots of a class's primary vptr.
pub fn slots(program: &Program, class: ClassId) -> Vec<Named<'_>> {
    let mut all: Vec<Named> = Vec::new();
    for introduced_by in chain(program, class).collect::<Vec<_>>().into_iter().rev() {
        let Some(facts) = program.facts(introduced_by) else { continue };
        let mut methods = vec![None; facts.slots as usize];
        for method in &facts.methods {
            methods[method.slot.index()] = Some(method);
        }
        for (index, method) in methods.into_iter().enumerate().skip(all.len()) {
            let key = match method {
                None => format!("#{index}"),
                // The complete destructor, then the deleting one.
                Some(it) if it.name.starts_with('~') => {
                    format!("~{}", all.iter().filter(|it| it.is_destructor()).count())
                }
                Some(it) => format!("{} {}", it.name, it.signature),
            };
            all.push(Named { key, introduced_by, method });
        }
    }
    all
}
