//! Writes a large program, for timing links.
//!
//! Each source holds its share of the classes, and a table of functions that each make one object
//! and use it. The program prints a checksum, which is the same however it is built.

use crate::generate::Dice;
use crate::model::program::{stem, write_file};
use anyhow::Result;
use itertools::Itertools;
use std::ops::Range;
use std::path::Path;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Shape {
    /// One hierarchy: a random tree in each file, all under one root
    One,
    /// Hierarchies of five classes
    Many,
}

const SMALL_HIERARCHY: usize = 5;
/// The methods of a root. The last is never called.
const METHODS: usize = 4;

pub fn write(classes: usize, shape: Shape, files: usize, directory: &Path) -> Result<()> {
    let dice = &mut Dice::new(0);
    // With one hierarchy, class 0 is the root that the header shares.
    let (first, shared_root) = match shape {
        Shape::One => (1, root(0)),
        Shape::Many => (0, String::new()),
    };
    write_file(directory, "common.h", &format!("{HIDE}{shared_root}"))?;
    let bound = |file| first + (classes - first) * file / files;
    for file in 0..files {
        let text = source(dice, shape, file, bound(file)..bound(file + 1));
        write_file(directory, &format!("{}.cpp", stem(file)), &text)?;
    }
    write_file(directory, "main.cpp", &main_source(files))
}

const HIDE: &str = "inline void* hide(void* p) { void* volatile copy = p; return copy; }\n";

fn source(dice: &mut Dice, shape: Shape, file: usize, classes: Range<usize>) -> String {
    let mut text = String::from("#include \"common.h\"\n");
    let mut family = vec![0];
    let mut users = String::new();
    for class in classes.clone() {
        if matches!(shape, Shape::Many) && (class - classes.start).is_multiple_of(SMALL_HIERARCHY) {
            family = vec![class];
            text += &root(class);
        } else {
            text += &derived(class, dice.one_of(&family), dice.number(0..=METHODS - 1));
            family.push(class);
        }
        text += &user(dice, class, &family);
        users += &format!("  use{class},\n");
    }
    text + &format!(
        "static unsigned (*const users[])() = {{\n{users}  nullptr}};\n\
         unsigned run{file}() {{\n  unsigned sum = 0;\n  \
         for (auto* user = users; *user; ++user) sum = sum * 31 + (*user)();\n  return sum;\n}}\n"
    )
}

fn root(class: usize) -> String {
    let methods = (0..METHODS).map(|it| method(&format!("m{it}"), class + it)).join("");
    let own = method(&format!("own{class}"), class);
    format!("struct C{class} {{\n  virtual ~C{class}() {{}}\n{methods}{own}}};\n")
}

fn derived(class: usize, base: usize, overrides: usize) -> String {
    let methods = [format!("m{overrides}"), format!("own{class}")].map(|it| method(&it, class));
    format!("struct C{class} : C{base} {{\n{}}};\n", methods.concat())
}

fn method(name: &str, value: usize) -> String {
    format!("  virtual unsigned {name}(unsigned a) {{ return a * 3 + {value}; }}\n")
}

/// `family` starts with the root.
fn user(dice: &mut Dice, class: usize, family: &[usize]) -> String {
    let (root, called) = (family[0], dice.number(0..=METHODS - 2));
    let mut body = format!("  auto* p = (C{root}*)hide((C{root}*)new C{class});\n");
    body += &format!("  unsigned sum = p->m{called}(1);\n");
    if dice.percent(50) {
        body += &format!("  sum += static_cast<C{class}*>(p)->own{class}(2);\n");
    }
    if dice.percent(10) {
        let to = if dice.percent(50) { class } else { dice.one_of(family) };
        body += &format!("  if (auto* q = dynamic_cast<C{to}*>(p)) sum += q->own{to}(3);\n");
    }
    format!("static unsigned use{class}() {{\n{body}  delete p;\n  return sum;\n}}\n")
}

fn main_source(files: usize) -> String {
    let declarations = (0..files).map(|it| format!("unsigned run{it}();\n")).join("");
    let sum = (0..files).map(|it| format!("run{it}()")).join(" + ");
    format!(
        "extern \"C\" int printf(const char*, ...);\n{declarations}\
         int main() {{ printf(\"%u\\n\", {sum}); }}\n"
    )
}
