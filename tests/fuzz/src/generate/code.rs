//! Collects the C++ text of one hierarchy: its header, and its share of each source.

use super::Dice;
use crate::model::hierarchy::{Hierarchy, Reach};
use crate::model::program::FileId;
use itertools::Itertools;
use std::collections::BTreeMap;

pub struct Writer<'a> {
    pub dice: &'a mut Dice,
    pub hierarchy: &'a Hierarchy,
    /// By source; none is the header.
    files: BTreeMap<Option<FileId>, Sections>,
    names: usize,
}

/// Definitions come last, so that any of them can use any class and any function.
#[derive(Default)]
pub struct Sections {
    pub classes: String,
    pub prototypes: String,
    pub definitions: String,
}

impl<'a> Writer<'a> {
    pub fn new(dice: &'a mut Dice, hierarchy: &'a Hierarchy) -> Self {
        Self { dice, hierarchy, files: BTreeMap::new(), names: 0 }
    }

    pub fn file(&mut self, file: Option<FileId>) -> &mut Sections {
        self.files.entry(file).or_default()
    }

    pub fn text(&mut self, file: Option<FileId>) -> String {
        let Sections { classes, prototypes, definitions } = self.file(file);
        if file.is_some() && !classes.is_empty() {
            format!("namespace {{\n{classes}}}\n{prototypes}{definitions}")
        } else {
            format!("{classes}{prototypes}{definitions}")
        }
    }

    /// A name that is unique in the program.
    pub fn fresh(&mut self, purpose: &str) -> String {
        self.names += 1;
        format!("{}_{purpose}{}", self.hierarchy.name.to_lowercase(), self.names)
    }

    /// Defines a function in a source, and declares it in the header.
    pub fn share_function(&mut self, file: FileId, head: &str, body: &[String]) {
        // C linkage keeps the classes of the parameters out of the symbol.
        let linkage = if self.dice.percent(50) { "extern \"C\" " } else { "" };
        let api = if self.hierarchy.reach == Reach::OneOutput { "" } else { "API " };
        self.file(None).prototypes += &format!("{linkage}{api}{head};\n");
        self.define(Some(file), head, body);
    }

    pub fn define(&mut self, file: Option<FileId>, head: &str, body: &[String]) {
        self.file(file).definitions += &format!("{head} {}\n", block(body));
    }
}

pub fn block(statements: &[String]) -> String {
    let lines = statements.iter().flat_map(|it| it.lines()).map(|it| format!("  {it}\n")).join("");
    format!("{{\n{lines}}}")
}
