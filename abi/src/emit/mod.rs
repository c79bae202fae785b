//! Turns a plan into definitions: all that the link must add, as plain data with names.
//!
//! Full LTO and ThinLTO write the same definitions into the same modules. The program's code reaches
//! them only through markers and symbols, so it never holds an offset into a group of tables.

mod addresses;
mod answers;
pub mod assembly;
mod audit;
mod checks;
mod data;
mod image;
mod shim;
mod tables;
mod type_infos;
mod vtts;

pub use answers::{Answer, Condition, Lookup, Oracle};
pub use checks::{BitSet, POINT_ALIGNMENT_BITS, Point, refuse_checks_without_addresses};
pub use data::*;
pub use image::{Image, Outline, TableSymbol};
pub use shim::ShimFile;
pub use tables::Placed;

use crate::decide::Link;
use crate::fragment::linked_twice;
use crate::plan::{BlockId, Place, Plan};
use crate::program::{ClassId, Linkage, SymbolId};
use crate::prove::Proof;
use crate::symbols;
use crate::verdict::Refusal;
use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Definitions {
    pub data: Vec<Data>,
    pub aliases: Vec<Alias>,
    pub functions: BTreeMap<String, Function>,
    /// Names to export for some of `data`. They come too late for a version script to hide them.
    pub exports: Vec<(String, String)>,
    /// Those of `data` that are joined into one image, once it is known which are left.
    pub blocks: IndexVec<BlockId, Outline>,
    /// The program's symbols that the plan replaces by nothing, since nothing that runs uses them.
    pub dropped: Vec<String>,
    /// The program's symbols that are not to be exported, whatever lld has made of them.
    pub unexported: Vec<SymbolId>,
    /// The contents of sections that are never loaded.
    pub unloaded: Vec<(&'static str, Vec<u8>)>,
    /// For the code that full LTO compiles, and for that of ThinLTO's backends.
    pub rewrites: Vec<Rewrite>,
    pub backend_rewrites: Vec<Rewrite>,
    /// The VTTs whose entries now come from distances.
    pub relative_vtts: FxHashSet<String>,
    /// Where each byte of a standard table that code or data refers to is now.
    moved: FxHashMap<String, BTreeMap<i64, Address>>,
    alias_targets: FxHashMap<String, Address>,
    /// A symbol for each address point.
    points: FxHashMap<Place, Address>,
    /// The reads that go through the offset table of resilient classes.
    resolved: FxHashSet<SymbolId>,
}

impl Definitions {
    /// The plan's symbols that constants in ThinLTO's backends are led to.
    pub fn rewritten_to(&self) -> FxHashSet<&str> {
        let bases = self.backend_rewrites.iter().filter_map(|it| it.new_base.as_ref());
        bases.map(|(RewriteBase::Data(name) | RewriteBase::Import(name))| name.as_str()).collect()
    }

    /// Those of the data that it defines, or replaces by nothing.
    pub fn names(&self) -> FxHashSet<&str> {
        let tables = self.blocks.iter().flat_map(|it| &it.tables).map(|it| &it.name);
        let own = self.data.iter().map(|it| &it.name).chain(self.aliases.iter().map(|it| &it.name));
        own.chain(tables).chain(&self.dropped).map(String::as_str).collect()
    }

    pub fn has_exports(&self) -> bool {
        let mut tables = self.blocks.iter().flat_map(|it| &it.tables);
        !self.exports.is_empty() || tables.any(|it| it.exported_as.is_some())
    }

    /// All that its data refers to.
    pub fn targets(&self) -> impl Iterator<Item = &Base> {
        let fields = self.data.iter().flat_map(|data| match &data.contents {
            Contents::Fields(fields) => &fields[..],
            Contents::Text(_) | Contents::Bytes(_) | Contents::Storage(_) => &[],
        });
        fields.filter_map(|field| Some(&field.address()?.base))
    }

    /// The program's symbols among those.
    pub fn referred_to(&self) -> impl Iterator<Item = SymbolId> {
        self.targets().filter_map(|base| match *base {
            Base::Near(symbol) | Base::Far(symbol) | Base::Plt(symbol) => Some(symbol),
            _ => None,
        })
    }
}

/// What each regime adds its definitions with.
pub struct Emitter<'a> {
    pub link: Link<'a>,
    pub proof: &'a Proof,
    pub plan: &'a Plan,
    out: Definitions,
    /// For each table that moves: the standard offset of each address point, and its new address.
    new_points: BTreeMap<SymbolId, Vec<(i64, Address)>>,
    /// The program's symbols that a regime has defined anew.
    redefined: FxHashSet<SymbolId>,
    placed: Vec<Placed>,
    /// For an address point that the loader chooses among several modules: this module's.
    own_copies: FxHashMap<Address, Address>,
    has_debug_types: bool,
    texts: FxHashMap<String, Address>,
    pointers: FxHashMap<Address, Address>,
}

impl<'a> Emitter<'a> {
    pub fn new(link: Link<'a>, proof: &'a Proof, plan: &'a Plan) -> Self {
        let (out, new_points, redefined, placed, own_copies, texts, pointers) = Default::default();
        let has_debug_types = link.program.has_debug_types();
        Self {
            link,
            proof,
            plan,
            out,
            new_points,
            redefined,
            placed,
            own_copies,
            has_debug_types,
            texts,
            pointers,
        }
    }

    pub fn finish(mut self) -> Result<Definitions, Refusal> {
        // Markers know a table by its name alone.
        let moved = self.new_points.keys().map(|&it| &self.link.program.symbols[it].name);
        if let Some(table) = moved.duplicates().next() {
            return Err(linked_twice(&format!(
                "the object with the {}",
                (self.link.demangle)(table)
            )));
        }
        self.move_addresses();
        self.vtts();
        self.replace_symbols()?;
        Ok(self.out)
    }

    pub fn word(&self) -> u32 {
        self.link.program.pointer_size
    }

    pub fn class_name(&self, class: ClassId) -> String {
        self.link.program.class_name(class, self.link.demangle)
    }

    /// What `mprotect` may need its memory aligned to.
    pub fn largest_page(&self) -> u32 {
        self.link.program.largest_page
    }

    pub fn add(&mut self, name: &str, scope: Scope, alignment: u32, contents: Contents) -> Address {
        let section = matches!(contents, Contents::Storage(_)).then_some(symbols::STORAGE_SECTION);
        self.out.data.push(Data { name: name.to_owned(), scope, alignment, section, contents });
        Address::data(name)
    }

    /// The section is loaded, and stays though nothing refers to it.
    pub fn add_in_section(
        &mut self,
        name: &str,
        section: &'static str,
        alignment: u32,
        contents: Contents,
    ) {
        let (name, section) = (name.to_owned(), Some(section));
        self.out.data.push(Data { name, scope: Scope::Output, alignment, section, contents });
    }

    pub fn add_unloaded(&mut self, section: &'static str, bytes: Vec<u8>) {
        self.out.unloaded.push((section, bytes));
    }

    pub fn fresh_name(&self, kind: &str) -> String {
        symbols::private(kind, self.out.data.len() + self.out.functions.len())
    }

    pub fn add_private(&mut self, kind: &str, alignment: u32, contents: Contents) -> Address {
        self.add(&self.fresh_name(kind), Scope::Plan, alignment, contents)
    }

    pub fn text(&mut self, text: &str) -> Address {
        if !self.texts.contains_key(text) {
            let added = self.add_private("text", 1, Contents::Text(text.to_owned()));
            self.texts.insert(text.to_owned(), added);
        }
        self.texts[text].clone()
    }

    /// A word that the loader fills with `address`.
    pub fn pointer_to(&mut self, address: Address) -> Address {
        if !self.pointers.contains_key(&address) {
            let contents = Contents::Fields(vec![Field::Pointer(address.clone())]);
            let added = self.add_private("pointer", self.word(), contents);
            self.pointers.insert(address.clone(), added);
        }
        self.pointers[&address].clone()
    }

    pub fn alias(&mut self, name: &str, scope: Scope, address: Address, bytes: usize) -> Address {
        self.out.alias_targets.insert(name.to_owned(), address.clone());
        self.out.aliases.push(Alias { name: name.to_owned(), scope, address, bytes });
        Address::data(name)
    }

    pub fn function(&mut self, name: String, function: Function) -> Address {
        self.out.functions.insert(name.clone(), function);
        Base::Code(name).into()
    }

    /// A function for a slot that has nothing to call.
    pub fn stop(&mut self, before: &str, name: &str, after: &str) -> Address {
        self.function(
            self.fresh_name("stop"),
            Function::Stop([before, name, after].map(str::to_owned)),
        )
    }

    /// The address for a slot that holds `function`.
    pub fn slot_target(&mut self, function: SymbolId) -> Address {
        let symbol = &self.link.program.symbols[function];
        match symbol.is_trap() {
            true => self.function(symbols::For::Trap.of(&symbol.name), Function::Trap(function)),
            false => Base::Near(function).into(),
        }
    }

    /// The symbol of a converted table's address point.
    pub fn point(&self, place: Place) -> Address {
        self.out.points[&place].clone()
    }

    pub fn export(&mut self, name: String, data: &Address) {
        let Base::Data(data) = &data.base else { panic!("only the plan's own data is exported") };
        self.out.exports.push((name, data.clone()));
    }

    /// Says what a vptr is to hold in place of the address point at `offset` in a standard table.
    pub fn move_point(&mut self, table: SymbolId, offset: i64, to: Address) {
        let points = self.new_points.entry(table).or_default();
        points.retain(|(known, _)| *known != offset);
        points.push((offset, to));
    }

    /// The same, for a table that is exported as `name` with its standard offsets.
    pub fn move_point_to_import(
        &mut self,
        table: SymbolId,
        offset: i64,
        name: &str,
        own: Option<Address>,
    ) {
        let to = Address::from(Base::Import(name.to_owned())).plus(offset);
        self.own_copies.extend(own.map(|it| (to.clone(), it)));
        self.move_point(table, offset, to);
    }

    /// Takes one of the program's symbols out of the dynamic ones.
    pub fn hide(&mut self, symbol: SymbolId) {
        self.out.unexported.push(symbol);
    }

    /// Says that nothing that runs uses a symbol, though it is exported or imported.
    pub fn drop_symbol(&mut self, id: SymbolId) {
        let symbol = &self.link.program.symbols[id];
        if symbol.replaced_as.is_none() && symbol.linkage != Linkage::Outside {
            return self.hide(id);
        }
        let name = self.redefine(id);
        self.out.dropped.push(name.to_owned());
    }

    /// Says that the caller gives one of the program's symbols its new definition.
    pub fn redefine(&mut self, symbol: SymbolId) -> &'a str {
        self.redefined.insert(symbol);
        let symbol = &self.link.program.symbols[symbol];
        symbol.replaced_as.as_ref().unwrap_or(&symbol.name)
    }

    /// Sends a marker's read through its entry of the offset table.
    pub fn resolve_at_load(&mut self, marker: SymbolId) {
        self.out.resolved.insert(marker);
    }
}
